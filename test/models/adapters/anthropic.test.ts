import { expect, test } from 'vitest';
import type { Message } from '../../../src/protocol/conversation';
import { called, connect, json, KEY, PICTURE, READ, result, stream, user } from '../wire';

const CACHED = { cache_control: { type: 'ephemeral' } };
const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const begin = (usage = {}) =>
  event({ type: 'message_start', message: { usage: { input_tokens: 10, output_tokens: 1, ...usage } } });
const block = (index: number, start: object, ...deltas: object[]) =>
  event({ type: 'content_block_start', index, content_block: start }) +
  deltas.map((delta) => event({ type: 'content_block_delta', index, delta })).join('') +
  event({ type: 'content_block_stop', index });
const text = (index: number, said: string) =>
  block(index, { type: 'text', text: '' }, { type: 'text_delta', text: said });
const tool = (index: number, id: string, ...parts: string[]) =>
  block(
    index,
    { type: 'tool_use', id, name: 'Read', input: {} },
    ...parts.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
  );
const thinking = (index: number) =>
  block(
    index,
    { type: 'thinking', thinking: '', signature: '' },
    { type: 'thinking_delta', thinking: 'Hm' },
    { type: 'thinking_delta', thinking: 'm' },
    { type: 'signature_delta', signature: 'S' },
  );
const end = (stop_reason = 'end_turn') =>
  event({ type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 1000 } }) +
  event({ type: 'message_stop' });
const hello = stream(begin(), event({ type: 'ping' }), text(0, 'Hi'), end());
const thoughtful = stream(begin(), thinking(0), tool(1, 'a'), end('tool_use'));

test('the shared prefix, the last request and this one are marked for the cache', async () => {
  const { ask, requests } = await connect('anthropic/m', [hello]);
  await ask({
    messages: [user('Go.'), called('a'), result('a'), called('b'), result('b', { isError: true }), user('News.')],
  });
  expect(requests[0]).toMatchObject({
    url: '/v1/messages',
    headers: { authorization: `Bearer ${KEY}`, 'anthropic-version': '2026-10-21' },
  });
  const use = (id: string) => ({ role: 'assistant', content: [{ type: 'tool_use', id, name: 'Read', input: {} }] });
  expect(requests[0].body).toEqual({
    model: 'm',
    max_tokens: 16_384,
    stream: true,
    tools: [{ name: 'Read', description: 'Reads.', input_schema: READ.parameters, eager_input_streaming: true }],
    system: [{ type: 'text', text: 'Be brief.', ...CACHED }],
    messages: [
      { role: 'user', content: [{ type: 'text', text: 'Go.' }] },
      use('a'),
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'ok', ...CACHED }] },
      use('b'),
      {
        role: 'user',
        content: [
          { type: 'tool_result', tool_use_id: 'b', content: 'ok', is_error: true },
          { type: 'text', text: 'News.', ...CACHED },
        ],
      },
    ],
  });
});

test('cache reads and writes add to the input, each at its own price', async () => {
  const counts = { input_tokens: 1000, cache_read_input_tokens: 100_000, cache_creation_input_tokens: 10_000 };
  const { ask } = await connect('anthropic/claude-sonnet-4-6', [stream(begin(counts), text(0, 'Hi'), end())]);
  const cost = (1000 * 3 + 100_000 * 0.3 + 10_000 * 3.75 + 1000 * 15) / 1e6;
  expect((await ask()).usage).toEqual({
    inputTokens: 111_000,
    cachedTokens: 100_000,
    outputTokens: 1000,
    cost: expect.closeTo(cost, 6),
    unpricedTokens: 0,
  });
});

test('thinking goes back unaltered and in order', async () => {
  const hidden = { type: 'redacted_thinking', data: 'R' };
  const blocks = [
    thinking(0),
    text(1, 'Looking.'),
    tool(2, 'a', '{"file_', 'path":"a"}'),
    block(3, hidden),
    tool(4, 'b', ''),
  ];
  const { replay } = await connect('anthropic/m', [stream(begin(), ...blocks, end('tool_use'))]);
  expect((await replay()).messages[1].content).toEqual([
    { type: 'thinking', thinking: 'Hmm', signature: 'S' },
    { type: 'text', text: 'Looking.' },
    { type: 'tool_use', id: 'a', name: 'Read', input: { file_path: 'a' } },
    hidden,
    { type: 'tool_use', id: 'b', name: 'Read', input: {} },
  ]);
});

test('a last call without tools forbids calls, and leaves out the thinking that was bound to them', async () => {
  const { ask, requests } = await connect('anthropic/m', [thoughtful, hello]);
  const { message } = await ask();
  await ask({ tools: [], messages: [user('Go.'), message, result('a')] });
  expect(requests[1].body).toMatchObject({ tools: [{ name: 'Read' }], tool_choice: { type: 'none' } });
  expect(requests[1].body.messages[1].content).toMatchObject([{ type: 'tool_use' }]);
});

test('thinking that the server no longer accepts is dropped for good', async () => {
  const error = {
    type: 'invalid_request_error',
    message: 'messages.1.content.0: Invalid `signature` in `thinking` block',
  };
  const { ask, requests } = await connect('anthropic/m', [thoughtful, json(400, { type: 'error', error }), hello]);
  const messages = [user('Go.'), (await ask()).message, result('a')];
  await ask({ messages });
  await ask({ messages });
  expect(requests.slice(1).map(({ body }) => body.messages[1].content[0].type)).toEqual([
    'thinking',
    'tool_use',
    'tool_use',
  ]);
});

test("another provider's ids, an empty reply and images are put in Anthropic's terms", async () => {
  const { ask, requests } = await connect('anthropic/m', [hello]);
  const empty: Message = { role: 'assistant', text: ' ', calls: [] };
  await ask({
    messages: [
      user('Go.'),
      called('functions.Read:0', '[1'),
      result('functions.Read:0', { images: [PICTURE] }),
      empty,
      user('On.'),
    ],
  });
  const [, [use], [answer], [nothing]] = requests[0].body.messages.map(({ content }) => content);
  expect(use).toMatchObject({ id: expect.stringMatching(/^[\w-]+$/), input: {} });
  expect(answer).toMatchObject({
    tool_use_id: use.id,
    content: [{ text: 'ok' }, { source: { media_type: 'image/png', data: 'AAAA' } }],
  });
  expect(nothing.text).toBe('(nothing)');
});

test.each([
  ['just ends', '', 'no answer'],
  [
    'reports an overload',
    event({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }),
    'rate limited',
  ],
])('a stream that %s is tried again', async (_, ending, reason) => {
  const broken = stream(begin(), text(0, 'Half'), tool(1, 'a'), ending);
  // A wait that is over before the request queues again is not reported.
  const { ask, told } = await connect('anthropic/m', [broken, hello], { firstBackoffMs: 250 });
  expect((await ask()).message).toEqual({ role: 'assistant', text: 'Hi', calls: [] });
  expect(told).toMatchObject({ text: 'Hi', delays: [{ reason }] });
});

test('a call that the output limit cut off before its arguments cannot run', async () => {
  const { ask } = await connect('anthropic/m', [stream(begin(), tool(0, 'a'), end('max_tokens'))]);
  expect(await ask()).toMatchObject({ truncated: true, message: { calls: [{ arguments: '{' }] } });
});

test.each([
  ['refusal', 'request'],
  ['model_context_window_exceeded', 'overflow'],
])('the stop reason %s is a failure of kind %s', async (reason, kind) => {
  await expect((await connect('anthropic/m', [stream(begin(), end(reason))])).ask()).rejects.toMatchObject({ kind });
});
