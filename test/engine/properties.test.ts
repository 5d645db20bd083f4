import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isActive } from '../../src/protocol/state';
import { call, setUp, textOf } from '../support/harness';
import { delegate, refuse, send } from '../support/scripts';

const MOVES = ['delegate', 'delegate', 'tellChild', 'tellParent', 'block', 'stopChild', 'look', 'fail'] as const;
const move = fc.record({ kind: fc.constantFrom(...MOVES), size: fc.nat(3), pick: fc.nat(20), flag: fc.boolean() });
const reply = fc.record({ moves: fc.array(move, { maxLength: 4 }), delay: fc.nat(4) });
const userMove = fc.record({ kind: fc.constantFrom('message', 'stop', 'pause'), pick: fc.nat(20), after: fc.nat(25) });
const scenario = fc.record({
  budget: fc.integer({ min: 1, max: 9 }),
  concurrency: fc.constantFrom(1, 1, 8),
  replies: fc.array(reply, { minLength: 15, maxLength: 40 }),
  user: fc.array(userMove, { maxLength: 5 }),
});

/** Hands out the scenario's replies to whoever asks next, so that the tree and the interleaving are both random. */
function improvise(replies) {
  const left = [...replies];
  let serial = 0;
  return async (turn) => {
    const { moves = [], delay = 0 } = left.shift() ?? {};
    await sleep(delay);
    const children = [...JSON.stringify(turn.body.messages).matchAll(/agent\d+ \((a\d+)\)(?=\.| starts)/g)].map(
      ([, id]) => id,
    );
    if (turn.agent !== 'root' && moves[0]?.kind === 'fail' && moves[0].flag) return refuse(400, 'Bad request')(turn);
    const calls = moves.map(({ kind, size, pick, flag }) => {
      const child = children[pick % children.length] ?? 'nobody';
      const after = pick % 3 === 0 && children.length > 0 ? [child] : undefined;
      if (kind === 'delegate') return delegate(`agent${++serial}`, { budget: size, notify: flag, after });
      if (kind === 'tellChild') return send(child, `letter-${++serial}.`, flag ? { budget: size } : {});
      if (kind === 'stopChild') return call('StopAgent', { id: child });
      if (kind === 'tellParent' || kind === 'block')
        return send('parent', `letter-${++serial}.`, { blocked: kind === 'block' });
      return call(flag ? 'Wait' : 'ListAgents');
    });
    if (turn.step === 0 && turn.tools.includes('DelegateTask')) calls.push(delegate(`agent${++serial}`, { budget: 1 }));
    return calls.length > 0 ? calls : 'Done.';
  };
}

async function interfere(run, moves) {
  for (const [index, { kind, pick, after }] of moves.entries()) {
    await sleep(after);
    const agent = `a${pick % run.state.agents.size}`;
    if (kind === 'message') await run.send({ type: 'message', agent, text: `letter-user${index}.` });
    if (kind === 'stop') await run.send({ type: 'stop', agent });
    if (kind === 'pause') {
      await run.send({ type: 'pause' });
      await sleep(after);
      await run.send({ type: 'continue' });
    }
  }
}

async function check(seed, holds) {
  let script;
  const world = await setUp((turn) => script(turn), { config: { concurrency: 8 } });
  const narrow = await setUp((turn) => script(turn), { config: { concurrency: 1 } });
  const property = fc.asyncProperty(scenario, async (given) => {
    const { open, server } = given.concurrency === 1 ? narrow : world;
    script = improvise(given.replies);
    server.turns.length = 0;
    const opened = await open({ task: 'Improvise.', budget: given.budget });
    try {
      await holds({ ...given, ...opened, server });
    } finally {
      await opened.run.close();
    }
  });
  await fc.assert(property, { seed, numRuns: 30, endOnFailure: true });
}

test('any run ends, within its budget, with every letter read once and every parent told', async () => {
  await check(20261225, async ({ run, events, server, budget, user }) => {
    const overspent = [];
    run.subscribe(() => overspent.push(...[...run.state.agents.values()].filter((agent) => agent.budgetLeft < 0)));
    await interfere(run, user);
    await expect.poll(() => [...run.state.agents.values()].filter((agent) => isActive(agent.status))).toEqual([]);

    const agents = [...run.state.agents.values()];
    expect(overspent).toEqual([]);
    expect(agents.length - 1 + agents.reduce((sum, agent) => sum + agent.budgetLeft, 0)).toBe(budget);

    for (const [index, event] of events.entries()) {
      if (event.type === 'agent.ended' && event.agent !== 'a0') expect(event.report.status).toBe(event.status);
      if (event.type !== 'mail.sent' || !event.mail.text.startsWith('letter-')) continue;
      // Only a stop, a failure or a question of its own may leave a letter in the inbox, for when the agent is woken.
      const laterEnds = events.slice(index).filter((one) => one.type === 'agent.ended' && one.agent === event.agent);
      if (!laterEnds.some((end) => end.status === 'done')) continue;
      const { name, parent } = run.state.agents.get(event.agent);
      const { messages } = server.turnsOf(parent ? name : 'root').at(-1).body;
      expect(messages.map(textOf).join().split(event.mail.text)).toHaveLength(2);
    }
  });
}, 120_000);

test('nothing is alive after a stop, whenever it comes', async () => {
  await check(7, async ({ run, events, server, user }) => {
    await interfere(run, user);
    await run.send({ type: 'stop' });
    const journalled = events.length;

    expect([...run.state.agents.values()].filter((agent) => isActive(agent.status))).toEqual([]);
    await expect.poll(server.inFlight).toBe(0);
    await sleep(15);
    expect(events.slice(journalled)).toEqual([]);
  });
}, 120_000);
