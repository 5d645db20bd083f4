import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { totalTokens } from '../../../src/protocol/usage';
import { byAgent, call, play, start } from '../../support/harness';
import { delegate, gate, refuse } from '../../support/scripts';

const LOOK = call('Glob', { pattern: '*' });
const names = Array.from({ length: 30 }, (_, index) => `kid${index}`);

/** Thirty agents whose every reply is as long as the request allows. */
const spendthrifts = async (turn) => {
  if (turn.agent === 'root') return turn.step === 0 ? names.map((name) => delegate(name)) : 'Fine.';
  await sleep(10);
  const tokens = { input: 1000, output: turn.body.max_tokens ?? turn.body.max_completion_tokens ?? 8000 };
  return turn.step < 2 ? { calls: [LOOK], tokens } : { text: 'Done.', tokens };
};

function largestRequest(events, measure) {
  return Math.max(...events.filter((event) => event.type === 'agent.replied').map((event) => measure(event.usage)));
}

test('thirty agents at once cross a token cap by less than one request, and go on when it is raised', async () => {
  const cap = 150_000;
  const { run, events, agent, server } = await play(spendthrifts, { budget: 30, caps: { cost: 0, tokens: cap } });
  await expect.poll(server.inFlight).toBe(0);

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
  const reply = gate(call('Write', { file_path: 'made', content: '' }));
  const { run, server, events, exists } = await start(byAgent({ root: [reply.reply] }), {
    agent: 'build',
    mode: 'edits',
  });
  await expect.poll(server.inFlight).toBe(1);
  await run.send({ type: 'pause' });
  reply.open();
  await expect.poll(() => events.some((event) => event.type === 'agent.replied')).toBe(true);
  await sleep(100);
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
  const { run, events, agent, server } = await play(spendthrifts, {
    budget: 30,
    caps: { cost: 2, tokens: 0 },
    config: { models },
  });
  await expect.poll(server.inFlight).toBe(0);

  const { cost } = agent('root').subtreeUsage;
  expect(run.state.summary.pause.message).toContain('$2');
  expect(cost).toBeGreaterThanOrEqual(2);
  expect(cost - 2).toBeLessThan(largestRequest(events, (usage) => usage.cost));
});
