import { expect, test } from 'vitest';
import type { Message } from '../../../src/protocol/conversation';
import {
  called,
  connect,
  delta,
  finish,
  json,
  KEY,
  PICTURE,
  READ,
  result,
  says,
  stream,
  toolCall,
  usage,
  user,
} from '../wire';

const read = (more = {}) => toolCall({ index: 0, id: 'a', ...more }, 'Read', '{}');
const signed = (signature: string) => ({ extra_content: { google: { thought_signature: signature } } });
const refusal = (status: number, message: string) => json(status, { error: { message } });

test.each([
  ['on the call', [read(signed('S'))]],
  ['in a call delta of its own', [read(), delta({ tool_calls: [signed('S')] })]],
  ['in a delta of its own', [read(), delta(signed('S'))]],
])('Gemini gets back a thought signature that came %s', async (_, chunks) => {
  const { messages } = await (await connect('gemini/m', [stream(...chunks, finish())])).replay();
  expect(messages[2].tool_calls).toMatchObject([signed('S')]);
});

test("Gemini is told to skip the check for another model's calls, on the first call only", async () => {
  const { ask, requests } = await connect('gemini/m', [says('Hi')]);
  const calls = ['a', 'b'].map((id) => ({ id, name: 'Read', arguments: '{}' }));
  const reasoning = { provider: 'other', data: { signatures: ['FOREIGN', 'FOREIGN'] } };
  await ask({ messages: [user('Go.'), { role: 'assistant', text: '', calls, reasoning }, result('a'), result('b')] });
  const extras = requests[0].body.messages[2].tool_calls.map((call) => call.extra_content);
  expect(extras).toEqual([signed('skip_thought_signature_validator').extra_content, undefined]);
});

test.each([
  ['deepseek', ['Hm', 'm'], 'Hmm'],
  ['deepseek', [], ''],
  ['groq', ['Hmm'], undefined],
])('after reasoning, %s that sent %j gets reasoning_content %j', async (provider, thoughts, expected) => {
  const chunks = thoughts.map((thought) => delta({ reasoning_content: thought }));
  const { messages } = await (await connect(`${provider}/m`, [stream(...chunks, read(), finish())])).replay();
  expect(messages[2].reasoning_content).toBe(expected);
});

test('DeepSeek behind another name gets reasoning_content once it has asked for it', async () => {
  const demand = refusal(400, 'The `reasoning_content` in the thinking mode must be passed back to the API.');
  const { messages } = await (await connect('custom/m', [stream(read(), finish()), demand, says('Hi')])).replay();
  expect(messages[2].reasoning_content).toBe('');
});

test("OpenRouter's reasoning fragments are merged by index, with a signature that came alone", async () => {
  const details = [
    { type: 'reasoning.text', index: 0, text: 'One ', signature: '' },
    { type: 'reasoning.text', index: 0, text: 'two' },
    { type: 'reasoning.text', index: 0, signature: 'S' },
    { type: 'reasoning.encrypted', index: 1, data: 'E' },
  ];
  const chunks = details.map((detail) => delta({ reasoning_details: [detail] }));
  const { messages } = await (await connect('openrouter/x/m', [stream(...chunks, read(), finish())])).replay();
  expect(messages[2].reasoning_details).toEqual([{ ...details[0], text: 'One two', signature: 'S' }, details[3]]);
});

test.each(['gemini', 'openrouter', 'deepseek', 'groq', 'custom', 'anthropic', 'openai'])(
  "%s never sees another provider's reasoning",
  async (provider) => {
    const { ask, requests } = await connect(`${provider}/m`, [refusal(400, 'Seen')]);
    const data = { content: 'PRIVATE', details: [{ text: 'PRIVATE' }], signatures: ['PRIVATE'] };
    const message = { ...called('a'), reasoning: { provider: 'other', data } } as Message;
    await expect(ask({ messages: [user('Go.'), message, result('a')] })).rejects.toThrow('Seen');
    expect(JSON.stringify(requests[0].body)).not.toContain('PRIVATE');
  },
);

test('Mistral gets nine-character ids, no user message straight after a result, and only fields that it knows', async () => {
  const { ask, requests } = await connect('mistral/m', [says('Hi')]);
  await ask({ messages: [user('Go.'), called('toolu_01-long'), result('toolu_01-long'), user('News.')] });
  const { body } = requests[0];
  expect(body.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'assistant', 'user']);
  expect(body.messages[2].tool_calls[0].id).toMatch(/^[a-zA-Z0-9]{9}$/);
  expect(body.messages[3].tool_call_id).toBe(body.messages[2].tool_calls[0].id);
  expect(Object.keys(body).sort()).toEqual(['max_tokens', 'messages', 'model', 'prompt_cache_key', 'stream', 'tools']);
});

test.each(['gemini', 'openrouter', 'deepseek', 'groq', 'ollama', 'lmstudio', 'llamacpp', 'vllm', 'custom'])(
  '%s gets its key and max_tokens, and no temperature or tool_choice',
  async (provider) => {
    const { ask, requests } = await connect(`${provider}/org/m`, [says('Hi')]);
    await ask();
    expect(requests[0]).toMatchObject({
      url: '/v1/chat/completions',
      headers: { authorization: `Bearer ${KEY}` },
      body: { model: 'org/m' },
    });
    expect(Object.keys(requests[0].body).sort()).toEqual([
      'max_tokens',
      'messages',
      'model',
      'stream',
      'stream_options',
      'tools',
    ]);
  },
);

test.each([
  ['Extra inputs are not permitted: stream_options', 'stream_options'],
  [
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    'max_tokens',
  ],
])('a server that says "%s" is not sent that field again', async (message, field) => {
  const { ask, requests } = await connect('custom/m', [refusal(400, message), says('Hi')]);
  await ask();
  await ask();
  expect(requests.map(({ body }) => field in body)).toEqual([true, false, false]);
  expect(requests[2].body.max_tokens ?? requests[2].body.max_completion_tokens).toBe(16_384);
});

test.each([
  [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 8192],
  [
    400,
    "This model's maximum context length is 8192 tokens. However, you requested 16484 tokens (100 in the messages, 16384 in the completion).",
    2048,
  ],
  [413, 'Request too large for model on tokens per minute (TPM): Limit 12000, Requested 17000', 8192],
])('the output limit is lowered after %i "%s"', async (status, message, limit) => {
  const { ask, requests, gateway } = await connect('groq/m', [refusal(status, message), says('Hi')]);
  await ask();
  expect([requests[1].body.max_tokens, gateway.facts('groq/m').maxOutputTokens]).toEqual([limit, limit]);
});

test('Gemini gets schemas without the keywords that it refuses, and keeps parameters of those names', async () => {
  const { ask, requests } = await connect('gemini/m', [says('Hi')]);
  const properties = {
    const: { const: 'x' },
    map: { anyOf: [{ type: 'object', propertyNames: {}, additionalProperties: {} }] },
  };
  await ask({
    tools: [{ ...READ, parameters: { $schema: 'x', type: 'object', additionalProperties: false, properties } }],
  });
  expect(requests[0].body.tools[0].function.parameters).toEqual({
    type: 'object',
    properties: {
      const: { type: 'string', enum: ['x'] },
      map: { type: 'string', description: expect.stringContaining('JSON') },
    },
  });
});

test.each(['mcp__my.server__get issue', '1password', 'x'.repeat(80)])(
  'the tool %s goes by a name that all providers take',
  async (name) => {
    const echo = (response, seen) =>
      stream(toolCall({ index: 0, id: 'a' }, seen.body.tools[0].function.name, '{}'), finish())(response, seen);
    const { ask, requests } = await connect('custom/m', [echo]);
    const { message } = await ask({
      tools: [{ ...READ, name }],
      messages: [user('Go.'), called('z', '{}', name), result('z')],
    });
    const { tools, messages } = requests[0].body;
    expect(tools[0].function.name).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
    expect([messages[2].tool_calls[0].function.name, message.calls[0].name]).toEqual([tools[0].function.name, name]);
  },
);

test('a broken call, an empty reply and half a character do not spoil later requests', async () => {
  const { ask, requests } = await connect('custom/m', [says('Hi')]);
  const empty: Message = { role: 'assistant', text: '', calls: [] };
  await ask({ messages: [user('🐝'.slice(0, 1)), called('a', '{"file'), result('a'), empty, user('Go on.')] });
  const [, task, broken, , nothing] = requests[0].body.messages;
  expect([task.content, broken.tool_calls[0].function.arguments, nothing.content]).toEqual([
    '\uFFFD',
    '{}',
    '(nothing)',
  ]);
});

test('through OpenRouter, Claude is asked to cache and other models are not', async () => {
  const { ask, requests } = await connect('openrouter/anthropic/claude-sonnet-5', [says('Hi')]);
  await ask();
  await ask({ model: 'openrouter/openai/gpt-5' });
  expect(requests[0].body.cache_control).toEqual({ type: 'ephemeral' });
  expect(requests[0].body.messages[0].content).toMatchObject([
    { text: 'Be brief.', cache_control: { type: 'ephemeral' } },
  ]);
  expect(JSON.stringify(requests[1].body)).not.toContain('cache_control');
});

test.each([
  ['groq', { reasoning_effort: 'low' }],
  ['openrouter', { reasoning: { effort: 'low' } }],
])('%s gets a configured reasoning effort', async (provider, fields) => {
  const { ask, requests } = await connect(`${provider}/m`, [says('Hi')], { model: { reasoning_effort: 'low' } });
  await ask();
  expect(requests[0].body).toMatchObject(fields);
});

const withPicture = [user('Go.'), called('a'), result('a', { images: [PICTURE] })];

test("a result's image follows in a user message", async () => {
  const { ask, requests } = await connect('custom/m', [says('Hi')]);
  await ask({ messages: withPicture });
  expect(requests[0].body.messages.slice(3)).toMatchObject([
    { role: 'tool', content: 'ok' },
    { role: 'user', content: [{ type: 'text' }, { image_url: { url: 'data:image/png;base64,AAAA' } }] },
  ]);
});

test.each([
  ['is configured so', [], { vision: false }],
  [
    'llama.cpp refuses them',
    [refusal(500, 'image input is not supported - hint: you may need to provide the mmproj')],
    {},
  ],
  ['OpenRouter refuses them', [refusal(404, 'No endpoints found that support image input')], {}],
  ['DeepSeek refuses them', [refusal(400, 'unknown variant `image_url`, expected `text`')], {}],
  ['Groq refuses them', [refusal(400, 'messages[3].content must be a string')], {}],
])('the model and the user hear that it sees no images when %s', async (_, refusals, model) => {
  const { ask, requests } = await connect('custom/m', [...refusals, says('Hi')], { model });
  expect((await ask({ messages: withPicture })).warning).toMatch(/custom\/m cannot see images/);
  expect(requests).toHaveLength(refusals.length + 1);
  expect(requests.at(-1).body.messages.at(-1)).toMatchObject({
    role: 'tool',
    content: expect.stringMatching(/cannot see images/),
  });
});

test('a server that reads only part of the prompt gets one warning, which names the setting', async () => {
  const { ask } = await connect('ollama/m', [stream(finish(), usage(9000, 1)), stream(finish(), usage(4096, 1))]);
  const long = { messages: [user('word '.repeat(8000))] };
  expect((await ask(long)).warning).toBeUndefined();
  expect((await ask(long)).warning).toMatch(/only 4k of about 10k tokens.*OLLAMA_CONTEXT_LENGTH.*context_window/);
  expect((await ask(long)).warning).toBeUndefined();
});

test("a server whose count leaves no room for the tools gets a warning about the model's template", async () => {
  const { ask } = await connect('llamacpp/m', [stream(finish(), usage(216, 1))]);
  const request = { system: 'word '.repeat(170), tools: [{ ...READ, description: 'word '.repeat(1000) }] };
  expect((await ask(request)).warning).toMatch(/seems not to show llamacpp\/m its tools/);
});
