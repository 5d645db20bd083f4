import { expect, test } from 'vitest';
import { called, connect, gatewayTo, json, KEY, PICTURE, READ, result, serve, stream, user } from '../wire';

const text = (delta: string) => ({ type: 'response.output_text.delta', delta });
const item = (done: object) => ({ type: 'response.output_item.done', item: done });
const completed = (more = {}) => ({ type: 'response.completed', response: { output: [], ...more } });
const thought = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SEALED' };
const remark = {
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  phase: 'commentary',
  content: [{ type: 'output_text', text: 'Looking.', annotations: [] }],
};
const read = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'Read', arguments: '{"file_path":"a"}' };
const hello = stream(text('Hi'), completed());

test('a request is not stored, has loose tools and no temperature, and shares a cache key with its kind', async () => {
  const { ask, requests } = await connect('openai/gpt-6-astra', [hello]);
  await ask();
  await ask({ messages: [user('Another task.')] });
  await ask({ system: 'Another definition.' });
  expect(requests[0].url).toBe('/v1/responses');
  expect(requests[0].body).toEqual({
    model: 'gpt-6-astra',
    instructions: 'Be brief.',
    tools: [{ type: 'function', ...READ, strict: false }],
    input: [{ role: 'user', content: 'Go.' }],
    stream: true,
    store: false,
    include: ['reasoning.encrypted_content'],
    max_output_tokens: 128_000,
    prompt_cache_key: requests[1].body.prompt_cache_key,
  });
  expect(requests[2].body.prompt_cache_key).not.toBe(requests[0].body.prompt_cache_key);
});

test('encrypted reasoning and the phase of a message are replayed in order', async () => {
  const early = { type: 'response.output_item.added', item: { ...thought, encrypted_content: 'PARTIAL' } };
  const { replay } = await connect('openai/m', [
    stream(early, item(thought), text('Looking.'), item(remark), item(read), completed()),
  ]);
  expect((await replay()).input.slice(1)).toEqual([
    thought,
    remark,
    read,
    { type: 'function_call_output', call_id: 'call_1', output: 'ok' },
  ]);
});

test('reasoning without its encrypted content, or that led to nothing, is not replayed', async () => {
  const bare = await connect('openai/m', [
    stream(item({ ...thought, encrypted_content: null }), item(read), completed()),
  ]);
  expect((await bare.replay()).input[1]).toEqual({ ...read, id: undefined });
  const cut = await connect('openai/m', [stream(item(thought), completed())]);
  expect((await cut.replay()).input).toHaveLength(1);
});

test('usage includes cached tokens, and the output limit marks the reply as cut off', async () => {
  const response = {
    incomplete_details: { reason: 'max_output_tokens' },
    output: [{ ...read, arguments: '{"file' }],
    usage: { input_tokens: 100, input_tokens_details: { cached_tokens: 80 }, output_tokens: 7 },
  };
  const { ask } = await connect('openai/m', [stream({ type: 'response.incomplete', response })]);
  expect(await ask()).toMatchObject({
    message: { calls: [{ arguments: '{"file' }] },
    truncated: true,
    usage: { inputTokens: 100, cachedTokens: 80, outputTokens: 7 },
  });
});

test.each([
  ['just ends', []],
  ['fails', [{ type: 'response.failed', response: { error: { code: 'server_error', message: 'Oops' } } }]],
  ['reports a rate limit', [{ type: 'error', code: 'rate_limit_exceeded', message: 'Slow down' }]],
])('a stream that %s is tried again', async (_, ending) => {
  const { ask, told } = await connect('openai/m', [stream(text('Half'), item(read), ...ending), hello]);
  expect([(await ask()).message, told.text]).toEqual([{ role: 'assistant', text: 'Hi', calls: [] }, 'Hi']);
});

test.each([
  [
    'overflow',
    { type: 'response.failed', response: { error: { code: 'context_length_exceeded', message: 'Too long' } } },
  ],
  ['credit', { type: 'error', error: { type: 'insufficient_quota', message: 'Check your plan' } }],
  ['request', { type: 'response.incomplete', response: { incomplete_details: { reason: 'content_filter' } } }],
])('a failure inside the stream can be %s', async (kind, event) => {
  await expect((await connect('openai/m', [stream(event)])).ask()).rejects.toMatchObject({ kind });
});

test('a model that does not reason is not asked for its reasoning again', async () => {
  const refusal = json(400, {
    error: { message: 'Encrypted content is not supported with this model.', param: 'include' },
  });
  const { ask, requests } = await connect('openai/gpt-4.1', [refusal, hello]);
  await ask();
  await ask();
  expect(requests.map(({ body }) => 'include' in body)).toEqual([true, false, false]);
});

test('images go with the message or the result that holds them', async () => {
  const { ask, requests } = await connect('openai/m', [hello]);
  await ask({
    messages: [{ role: 'user', text: 'See.', images: [PICTURE] }, called('a'), result('a', { images: [PICTURE] })],
  });
  const parts = [{ type: 'input_text' }, { type: 'input_image', image_url: 'data:image/png;base64,AAAA' }];
  expect(requests[0].body.input).toMatchObject([{ content: parts }, { call_id: 'a' }, { output: parts }]);
});

test.each(['', '/', '/openai/v1/', '/openai/deployments/x/chat/completions?api-version=2025-01-01'])(
  'Azure at HOST%s is called on its v1 API, with its key header',
  async (path) => {
    const { url, requests } = await serve(hello);
    await gatewayTo(new URL(url).origin + path, 'azure/my-deployment').ask();
    expect(requests).toMatchObject([
      { url: '/openai/v1/responses', headers: { 'api-key': KEY }, body: { model: 'my-deployment' } },
    ]);
  },
);
