import { expect, test } from 'vitest';
import { totalTokens } from '../../../src/protocol/usage';
import { byAgent, call, play, start } from '../../support/harness';
import { delegate, gate, refuse, write } from '../../support/scripts';

const LOOK = call('Glob', { pattern: '*' });
const names = Array.from({ length: 30 }, (_, index) => `kid${index}`);

/** Thirty agents whose every reply is as long as the request allows. */
const spendthrifts = (turn) => {
  if (turn.agent === 'root') return turn.step === 0 ? names.map((name) => delegate(name)) : 'Fine.';
  const tokens = { input: 1000, output: turn.body.max_tokens ?? turn.body.max_completion_tokens ?? 8000 };
  return turn.step < 2 ? { calls: [LOOK], tokens } : { text: 'Done.', tokens };
};

/** Plays until the cap. No kid is answered before all have asked, so that as many requests are open as the cap admits. */
async function spendUpTo(caps, config?) {
  const allHaveAsked = gate(undefined);
  const script = async (turn) => {
    if (turn.agent !== 'root') await allHaveAsked.reply(turn);
    return spendthrifts(turn);
  };
  const world = await start(script, { budget: 30, caps, config });
  await expect.poll(() => names.filter((name) => !world.agent(name)?.activity)).toEqual([]);
  await expect.poll(world.server.inFlight).toBeGreaterThan(1);
  allHaveAsked.open();
  await world.run.settled();
  await expect.poll(() => names.filter((name) => world.agent(name).activity?.kind === 'model')).toEqual([]);
  return world;
}

function largestRequest(events, measure) {
  return Math.max(...events.filter((event) => event.type === 'agent.replied').map((event) => measure(event.usage)));
}

test('thirty agents at once cross a token cap by less than one request, and go on when it is raised', async () => {
  const cap = 150_000;
  const { run, events, agent } = await spendUpTo({ cost: 0, tokens: cap });

  const used = totalTokens(agent('root').subtreeUsage);
  expect(run.state.summary.pause).toMatchObject({ cause: 'cap', message: expect.stringContaining('150k tokens') });
  expect(used).toBeGreaterThanOrEqual(cap);
  expect(used - cap).toBeLessThan(largestRequest(events, totalTokens));

  await run.send({ type: 'configure', caps: { cost: 0, tokens: 0 } });
  await run.send({ type: 'continue' });
  await run.settled();
  expect([...run.state.agents.values()].filter((one) => one.status === 'done')).toHaveLength(31);
  expect(events.filter((event) => event.type === 'run.paused')).toHaveLength(1);
});

test('continuing without raising the cap spends nothing', async () => {
  const { run, server } = await play(() => LOOK, { caps: { cost: 0, tokens: 1 } });
  await run.send({ type: 'continue' });
  await expect.poll(() => run.state.summary.pause?.cause).toBe('cap');
  expect(server.turns).toHaveLength(1);
});

test('the caps are on by default', async () => {
  const { run } = await play(() => 'Done.');
  expect(run.state.summary.caps).toEqual({ cost: 10, tokens: 20_000_000 });
});

test('a pause keeps the reply in flight, and holds its tool call until the run goes on', async () => {
  const reply = gate(write('made'));
  const { run, server, events, agent, exists } = await start(byAgent({ root: [reply.reply] }), {
    agent: 'build',
    mode: 'edits',
  });
  await expect.poll(server.inFlight).toBe(1);
  await run.send({ type: 'pause' });
  reply.open();
  await expect.poll(() => agent('root').activity).toEqual({ kind: 'delayed', reason: 'paused' });
  expect(events.some((event) => event.type === 'agent.replied')).toBe(true);
  expect(exists('made')).toBe(false);

  await run.send({ type: 'continue' });
  await run.settled();
  expect([exists('made'), server.turns.length]).toEqual([true, 2]);
});

test('a run that its provider has paused goes on with another model', async () => {
  const { run, server, agent } = await play((turn) =>
    turn.body.model === 'scripted' ? refuse(401, 'Incorrect API key')(turn) : 'Done.',
  );
  expect(run.state.summary.pause.cause).toBe('provider');
  await run.send({ type: 'configure', model: 'custom/other' });
  await run.send({ type: 'continue' });
  await run.settled();

  expect(agent('root')).toMatchObject({ status: 'done', model: 'custom/other' });
  expect(server.turns.map((turn) => turn.body.model)).toEqual(['scripted', 'other']);
});

test('thirty agents at once cross a dollar cap by less than one request', async () => {
  const models = { 'custom/scripted': { price: { input: 3, output: 15 }, max_output_tokens: 8000 } };
  const { run, events, agent } = await spendUpTo({ cost: 2, tokens: 0 }, { models });

  const { cost } = agent('root').subtreeUsage;
  expect(run.state.summary.pause.message).toContain('$2');
  expect(cost).toBeGreaterThanOrEqual(2);
  expect(cost - 2).toBeLessThan(largestRequest(events, (usage) => usage.cost));
});
