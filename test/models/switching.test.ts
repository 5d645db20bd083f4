import { expect, test } from 'vitest';
import { byAgent, call, play, setUp, start } from '../support/harness';
import { startModelServer, type Script } from '../support/model-server';
import { delegate, refuse } from '../support/scripts';
import { json, says, serve } from './wire';

const names = Array.from({ length: 12 }, (_, index) => `kid${index}`);
const wrongKey = refuse(401, 'Incorrect API key');
const noSuchModel = refuse(404, 'The model does not exist', { code: 'model_not_found' });
const helper = (model: string) =>
  call('DefineSubagent', { name: 'helper', description: 'Helps.', prompt: 'Help.', model });
const statuses = (run) => new Set([...run.state.agents.values()].map(({ status }) => status));
const delayed = (run, reason: string) =>
  [...run.state.agents.values()].filter(({ activity }) => activity?.kind === 'delayed' && activity.reason === reason);

/** The root starts twelve children, and everything else that is asked of the first model goes to `failure`. */
const failsAfterFanOut =
  (failure: Script): Script =>
  (turn) => {
    if (turn.agent === 'root' && turn.step === 0) return names.map((name) => delegate(name));
    return turn.body.model === 'scripted' && turn.agent !== 'root' ? failure(turn) : 'Done.';
  };

test('after a wrong key and a change of model, no queued agent asks the old model', async () => {
  const { run, server, until } = await play(failsAfterFanOut(wrongKey), { budget: 12, config: { concurrency: 2 } });
  await expect.poll(() => delayed(run, 'paused').length).toBeGreaterThanOrEqual(12);
  const before = server.turns.length;
  await run.send({ type: 'configure', model: 'custom/other' });
  await run.send({ type: 'continue' });
  await until('root', 'done');
  expect(statuses(run)).toEqual(new Set(['done']));
  expect(new Set(server.turns.slice(before).map(({ body }) => body.model))).toEqual(new Set(['other']));
});

test("agents that wait out a provider's rate limit leave its queue for the new model", async () => {
  const [busy, spare] = [await serve(json(429, {}, { 'retry-after': '200' })), await serve(says('Done.'))];
  const config = { model: 'busy/m', providers: { busy: { base_url: busy.url }, spare: { base_url: spare.url } } };
  const { run, until } = await start(() => 'Unused.', { config });
  await expect.poll(() => delayed(run, 'rate limited')).toHaveLength(1);
  await run.send({ type: 'configure', model: 'spare/m' });
  await until('root', 'done');
  expect(busy.requests.filter(({ body }) => body)).toHaveLength(1);
});

test("a change of model in a provider's pause also takes the agents on that provider's other models, now and later", async () => {
  const broken = await startModelServer(wrongKey);
  const script = byAgent({
    root: [[helper('fast'), delegate('early', { agent: 'helper' })], 'Waiting.', delegate('late', { agent: 'helper' })],
  });
  const { swarm, write, server } = await setUp(script);
  const providers = { custom: { base_url: server.url }, broken: { base_url: broken.url } };
  write({
    '~/.swarm/config.yaml': JSON.stringify({ model: 'custom/scripted', fast_model: 'broken/small', providers }),
  });
  try {
    expect(await swarm('run', 'Go.')).toMatchObject({ code: 1 });
    // The same model again is no change: the key may have been corrected.
    expect(await swarm('resume', '--model', 'custom/scripted')).toMatchObject({ code: 1 });
    const { code, stderr } = await swarm('resume', '--model', 'custom/other');
    expect(stderr).toMatch(/early\] broken\/small is not available, so this agent uses custom\/other/);
    expect([code, broken.turns.length]).toEqual([0, 2]);
  } finally {
    await broken.close();
  }
});

test.each([
  ['its tier', 'custom/old-haiku', noSuchModel, ['old-haiku', 'quick']],
  ["the run's, when it has no tier", 'custom/retired', noSuchModel, ['retired', 'scripted']],
  ["the run's, when its tier is gone too", 'custom/old-opus', noSuchModel, ['old-opus', 'gone', 'scripted']],
  [
    "the run's, when the key may not use it",
    'custom/private',
    refuse(403, 'Project `p` does not have access to model `private`', { code: 'model_not_found' }),
    ['private', 'scripted'],
  ],
])('an agent whose model does not exist goes on with %s', async (_, model, refusal, tried) => {
  const work = byAgent({ root: [[helper(model), delegate('kid', { agent: 'helper' })]] });
  const { run, server, agent } = await play(
    (turn) => (['scripted', 'quick'].includes(turn.body.model) ? work(turn) : refusal(turn)),
    { config: { fast_model: 'custom/quick', strong_model: 'custom/gone' } },
  );
  expect(agent('kid')).toMatchObject({ status: 'done', model: `custom/${tried.at(-1)}` });
  expect(server.turnsOf('kid').map(({ body }) => body.model)).toEqual(tried);
  expect(JSON.stringify(run.logs.of('a1'))).toContain(`${model} is not available, so this agent uses custom/`);
});

test("when the run's own model does not exist, the run pauses once and loses no agent", async () => {
  const { run, events, until } = await play(failsAfterFanOut(noSuchModel), { budget: 12 });
  expect(run.state.summary.pause?.message).toContain('has no model "scripted"');
  await run.send({ type: 'configure', model: 'custom/other' });
  await run.send({ type: 'continue' });
  await until('root', 'done');
  expect(statuses(run)).toEqual(new Set(['done']));
  expect(events.filter(({ type }) => type === 'run.paused')).toHaveLength(1);
});
