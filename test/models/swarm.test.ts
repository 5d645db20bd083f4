import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { expect, test } from 'vitest';
import { byAgent, call, play, scratchFor, setUp } from '../support/harness';
import type { Script } from '../support/model-server';
import { delegate, refuse } from '../support/scripts';
import { delta, finish, frames, json, KEY, open, says, serve, stream, toolCall } from './wire';

const fanOut =
  (count: number, child: Script): Script =>
  (turn) => {
    if (turn.agent !== 'root') return child(turn);
    return turn.step === 0 ? Array.from({ length: count }, (_, index) => delegate(`part-${index}`)) : 'All done.';
  };
const statuses = (run) => [...run.state.agents.values()].map(({ status }) => status);

test('100 agents all finish under a limit of 10 requests at a time', async () => {
  let inFlight = 0;
  let onRefusal: () => void;
  const firstRefusal = new Promise<void>((resolve) => (onRefusal = resolve));
  const work = fanOut(100, ({ step }) => (step < 2 ? call('Read', { file_path: 'a.txt' }) : 'Done.'));
  const script: Script = async (turn) => {
    if (inFlight >= 10) {
      onRefusal();
      return refuse(429, 'Too many requests')(turn);
    }
    inFlight++;
    // The first ten stay until the limit has been met, however slowly the rest arrive.
    if (turn.agent !== 'root') await firstRefusal;
    inFlight--;
    return work(turn);
  };
  const { run, events } = await play(script, { budget: 100, files: { 'a.txt': 'a' }, caps: { cost: 0, tokens: 0 } });
  expect(statuses(run)).toEqual(Array(101).fill('done'));
  expect(events).toContainEqual(
    expect.objectContaining({ activity: { kind: 'delayed', reason: 'rate limited', until: expect.any(Number) } }),
  );
});

test.each([
  ['a wrong key', refuse(401, 'Incorrect API key'), /needs a key|refused the key/],
  ['no credit', refuse(429, 'Check your plan', { type: 'insufficient_quota' }), /no credit/],
])('%s pauses twenty agents with one message, and Continue finishes them', async (_, failure, message) => {
  let child = failure;
  const { run, events, until } = await play(
    fanOut(20, (turn) => child(turn)),
    { budget: 20 },
  );
  await expect
    .poll(
      () =>
        [...run.state.agents.values()].filter(
          ({ activity }) => activity?.kind === 'delayed' && activity.reason === 'paused',
        ).length,
    )
    .toBeGreaterThanOrEqual(20);
  expect(run.state.summary.pause).toMatchObject({ cause: 'provider', message: expect.stringMatching(message) });

  child = () => 'Done.';
  await run.send({ type: 'continue' });
  await until('root', 'done');
  expect(statuses(run)).toEqual(Array(21).fill('done'));
  expect(events.filter(({ type }) => type === 'run.paused')).toHaveLength(1);
});

test('a call in a stream that drops runs once, when the whole reply has come', async () => {
  const args = { command: 'echo once >> log.txt' };
  let attempts = 0;
  const flaky: Script = ({ response }) => {
    if (attempts++ > 0) return call('Bash', args);
    open(response).end(frames(toolCall({ index: 0, id: 'a' }, 'Bash', JSON.stringify(args))));
  };
  const { read } = await play(byAgent({ root: [flaky] }), { agent: 'build', mode: 'auto' });
  expect([attempts, read('log.txt')]).toEqual([2, 'once\n']);
});

test('the command exits 1 on a wrong key, stores no key, and resumes with the right one', async () => {
  const { swarm, modelFlags, env } = await setUp((turn) => {
    const { authorization } = turn.response.req.headers;
    return authorization === 'Bearer right-key' ? 'Finished.' : refuse(401, `Bad header: ${authorization}`)(turn);
  });
  env.SWARM_API_KEY = KEY;
  const failed = await swarm('run', 'Go.', ...modelFlags);
  expect(failed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/refused the key.*SWARM_API_KEY[^]*swarm resume/),
  });
  const stored = readdirSync(env.SWARM_HOME, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(path.join(entry.parentPath, entry.name), 'utf8'))
    .join();
  expect(stored).toContain('Bearer [key]');
  expect(stored + failed.stderr).not.toContain(KEY);

  env.SWARM_API_KEY = 'right-key';
  expect(await swarm('resume', ...modelFlags)).toMatchObject({ code: 0, stdout: 'Finished.\n' });
});

test('one run mixes two providers, and each gets its own key alone', async () => {
  const helper = { name: 'helper', description: 'Helps.', prompt: 'Help.', model: 'office/small' };
  const calls = [call('DefineSubagent', helper), delegate('help', { agent: 'helper' })];
  const start = calls.map(({ name, args }, index) => toolCall({ index, id: `c${index}` }, name, JSON.stringify(args)));
  const list = json(200, { data: [] });
  const main = await serve(list, stream(...start, finish()), says('Finished.'));
  const office = await serve(list, says('Helped.'));
  const providers = { groq: { base_url: main.url }, office: { base_url: office.url, api_key_env: 'OFFICE_KEY' } };
  const { swarm, env } = scratchFor({ '~/.swarm/config.yaml': JSON.stringify({ model: 'groq/large', providers }) });
  Object.assign(env, {
    GROQ_API_KEY: 'for-groq',
    OFFICE_KEY: 'for-office',
    OPENAI_ORG_ID: 'for-openai',
    OPENAI_CUSTOM_HEADERS: 'X-Gate: for-openai',
  });
  expect(await swarm('run', 'Go.')).toMatchObject({ code: 0, stdout: 'Finished.\n' });
  const keysAt = ({ requests }) => [
    ...new Set(JSON.stringify(requests.map(({ headers }) => headers)).match(/for-\w+/g)),
  ];
  expect([main, office].map(keysAt)).toEqual([['for-groq'], ['for-office']]);
});

test("the command goes through the environment's proxy, except to localhost", async () => {
  const model = await serve(stream(delta({ content: 'Hello.' }), finish()));
  const proxy = await serve(json(502, {}));
  const tunnels: string[] = [];
  proxy.server.on('connect', (request, client) => {
    tunnels.push(request.url);
    const upstream = connect(Number(new URL(model.url).port), '127.0.0.1');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client
      .on('error', () => upstream.destroy())
      .pipe(upstream.on('error', () => client.destroy()))
      .pipe(client);
  });
  const { swarm, env } = scratchFor();
  env.HTTP_PROXY = new URL(proxy.url).host;
  // The same server, by an address that is not exempt.
  const distant = new URL(model.url.replace('127.0.0.1', '[::ffff:127.0.0.1]'));
  for (const address of [distant.href, model.url]) {
    expect(await swarm('run', 'Go.', '--model', 'custom/m', '--base-url', address)).toMatchObject({
      code: 0,
      stdout: 'Hello.\n',
    });
  }
  expect(new Set(tunnels)).toEqual(new Set([distant.host]));
});
