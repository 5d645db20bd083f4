import { expect, test } from 'vitest';
import { testConnection, testModel } from '../../src/doctor/test-call';
import { Refusal } from '../../src/protocol/errors';
import { delta, finish, json, KEY, says, serve, stalled, stream } from '../models/wire';
import { call, setUp } from '../support/harness';

async function setupFor(script = () => 'OK' as unknown, config = {}) {
  const world = await setUp(script as () => string, { config, files: { 'AGENTS.md': 'Use tabs.' } });
  const { project, env } = world.host;
  const gateway = { settings: () => project().config, env };
  return { ...world, setup: { ...world.host, gateway, signal: new AbortController().signal } };
}

test("the test call has the prompt, the tools and the limits of a real coordinator's first request", async () => {
  const { setup, server, open } = await setupFor();
  await testModel(setup, 'custom/scripted');
  await (await open({ task: 'Go.' })).run.settled();
  const [tested, real] = server.turns.map(({ body, system }) => ({ ...body, messages: undefined, system }));
  expect(server.turns[0].tools).toContain('DefineSubagent');
  expect(tested).toEqual(real);
});

test('a call counts as an answer, and is not run', async () => {
  const { setup, exists } = await setupFor(() => call('Bash', { command: 'touch made' }));
  expect((await testModel(setup, 'custom/scripted')).message.calls).toHaveLength(1);
  expect(exists('made')).toBe(false);
});

test("set-up tries the address and key that were typed, with the rest of the provider's settings", async () => {
  const { url, requests } = await serve(says('OK'));
  const { setup } = await setupFor(undefined, { providers: { office: { type: 'mistral' } } });
  await testConnection(setup, { provider: 'office', baseUrl: url, key: KEY, env: {} }, 'm');
  expect(requests.at(-1).headers.authorization).toBe(`Bearer ${KEY}`);
  expect(requests.at(-1).body).toHaveProperty('prompt_cache_key');
});

test.each([
  ['an empty reply', stream(finish()), /empty reply.*Choose another/],
  ['white space', says(' \n'), /empty reply/],
  ['thinking alone', stream(delta({ reasoning_content: 'Hm.' }), finish('length')), /empty reply/],
  ['thinking in tags', says('<think>Hm.</think>'), /empty reply/],
  ['a wrong key', json(401, { error: { message: `Bad key ${KEY}` } }), /refused the key: Bad key \[key\]/],
  ['a refused schema', json(400, { error: { message: 'Invalid schema' } }), /Invalid schema.*choose another/],
  ['an outage', json(500, { error: { message: 'Down' } }), /not taking requests: Down/],
  ['a rate limit', json(429, { error: { message: 'Slow' } }, { 'retry-after': '200' }), /wait of 4 min/],
  ['silence', stalled(), /stayed silent/],
])('%s fails the test', async (what, answer, message) => {
  const { url } = await serve(answer);
  const { setup } = await setupFor(undefined, {
    providers: { custom: what === 'silence' ? { stall_seconds: 0.1 } : {} },
  });
  const failure = await testConnection(setup, { provider: 'custom', baseUrl: url, key: KEY, env: {} }, 'm').catch(
    (error) => error,
  );
  expect(failure).toBeInstanceOf(Refusal);
  expect(failure.message).toMatch(message);
});
