import { expect, test } from 'vitest';
import { called, connect, DONE, finish, json, result, says, stream, toolCall, user } from '../wire';

const READ_CALL = '{"name": "Read", "arguments": {"file_path": "a.txt"}}';
const ANSWER = '{"name": "Answer", "arguments": {"text": "It is empty."}}';
const posts = (requests) => requests.filter(({ body }) => body).map(({ body }) => body);

test('once a self-hosted model must call, its replies are held to the schema of one call', async () => {
  const { ask, requests, told } = await connect('llamacpp/small', [says(READ_CALL), says(READ_CALL), says(ANSWER)]);
  expect((await ask()).message.calls).toEqual([]);
  const { message } = await ask({ mustCall: true });
  expect(message).toMatchObject({ text: '', calls: [{ name: 'Read', arguments: '{"file_path":"a.txt"}' }] });
  told.text = '';
  const last = await ask({ messages: [user('Go.'), called('c1'), result('c1'), user('More.')] });
  expect([last.message.text, last.message.calls, told.text]).toEqual(['It is empty.', [], 'It is empty.']);

  const [native, , held] = posts(requests);
  expect([native.tools.length, native.response_format, held.tools]).toEqual([1, undefined, undefined]);
  expect(JSON.stringify(held.response_format.json_schema.schema)).toMatch(/"Read".*file_path.*"Answer"/);
  expect(held.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
});

test('a hosted model keeps its native calls', async () => {
  const { ask, requests } = await connect('groq/small', [says(READ_CALL)]);
  expect((await ask({ mustCall: true })).message.calls).toEqual([]);
  expect(posts(requests)[0].response_format).toBeUndefined();
});

test('where the server ignores the schema, a call inside prose still does not run', async () => {
  const { ask } = await connect('custom/small', [says(`For example: ${READ_CALL}`)], {
    model: { tool_calls: 'schema' },
  });
  expect((await ask()).message.calls).toEqual([]);
});

test('a server that refuses the schema is not sent it again', async () => {
  const refusal = json(400, { error: { message: 'response_format json_schema is not supported' } });
  const { ask, requests } = await connect('custom/small', [refusal, says('Fine.')]);
  for (const _ of [1, 2]) expect((await ask({ mustCall: true })).message.text).toBe('Fine.');
  expect(posts(requests).map((body) => 'response_format' in body)).toEqual([true, false, false]);
});

test('a model that has made a call of its own keeps to those', async () => {
  const native = stream(toolCall({ index: 0, id: 'c1' }, 'Read', '{}'), finish('tool_calls'), DONE);
  const { ask, requests } = await connect('custom/able', [native]);
  await ask();
  await ask({ mustCall: true });
  expect(posts(requests)[1]).toMatchObject({ tool_choice: 'required' });
  expect(posts(requests)[1].response_format).toBeUndefined();
});

test.each([
  ['vllm/granite-3.3-2b-instruct', true],
  ['custom/llama3.2:3b', true],
  ['vllm/qwen3-30b-a3b', false],
  ['custom/gpt-oss-120b', false],
  ['groq/llama-3.2-3b', false],
])('%s is held to the schema from the start: %s', async (model, isHeld) => {
  const { ask, requests } = await connect(model, [says(ANSWER)]);
  await ask();
  expect('response_format' in posts(requests)[0]).toBe(isHeld);
});
