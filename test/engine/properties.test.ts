import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isActive } from '../../src/protocol/state';
import { call, setUp, textOf } from '../support/harness';
import { lockstep } from '../support/lockstep';
import { delegate, refuse, send } from '../support/scripts';

const MOVES = ['delegate', 'delegate', 'tellChild', 'tellParent', 'block', 'stopChild', 'look', 'fail'] as const;
const move = fc.record({ kind: fc.constantFrom(...MOVES), size: fc.nat(3), pick: fc.nat(20), flag: fc.boolean() });
const reply = fc.array(move, { maxLength: 4 });
/** The user acts once the run has had `after` more events. */
const userMove = fc.record({ kind: fc.constantFrom('message', 'stop', 'pause'), pick: fc.nat(20), after: fc.nat(25) });
const scenario = fc.record({
  budget: fc.integer({ min: 1, max: 9 }),
  concurrency: fc.constantFrom(1, 1, 8),
  replies: fc.array(reply, { minLength: 15, maxLength: 40 }),
  order: fc.array(fc.nat(8), { minLength: 10, maxLength: 10 }),
  user: fc.array(userMove, { maxLength: 5 }),
  stopAfter: fc.nat(40),
});

/** Hands out the scenario's replies to whoever is answered next. */
function improvise(replies) {
  const left = [...replies];
  let serial = 0;
  return (turn) => {
    const moves = left.shift() ?? [];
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

function commandOf({ state }, { kind, pick }, serial) {
  const agent = `a${pick % state.agents.size}`;
  if (kind === 'message') return { type: kind, agent, text: `letter-user${serial}.` };
  return kind === 'stop' ? { type: kind, agent } : { type: kind === 'stopAll' ? 'stop' : kind };
}

/**
 * Plays the run until it is at rest and the user has made every move. A run at rest brings the next move forward.
 * Returns how many events there were when `stopAll` returned, if that is among the moves.
 */
async function play({ run, events }, model, order, moves) {
  const left = moves.flatMap((move) => (move.kind === 'pause' ? [move, { ...move, kind: 'continue' }] : move));
  let [heard, sending, stoppedAt] = [0, undefined, undefined];
  const act = () => {
    const move = left.shift();
    // A listener must not send a command within its call.
    sending = Promise.resolve().then(async () => {
      await run.send(commandOf(run, move, left.length));
      [heard, sending] = [0, undefined];
      if (move.kind === 'stopAll') stoppedAt = events.length;
    });
  };
  run.subscribe(({ type }) => type !== 'text.streamed' && !sending && ++heard > left[0]?.after && act());
  for (let step = 0; ; step++) {
    await sending;
    if (stoppedAt) return stoppedAt;
    if ((await model.step(run, order[step % order.length])) || sending) continue;
    if (left.length === 0) return stoppedAt;
    act();
  }
}

async function check(seed, holds) {
  let script;
  const world = await setUp((turn) => script(turn), { config: { concurrency: 8 } });
  const narrow = await setUp((turn) => script(turn), { config: { concurrency: 1 } });
  const property = fc.asyncProperty(scenario, async (given) => {
    const { open, server } = given.concurrency === 1 ? narrow : world;
    const model = lockstep(improvise(given.replies), given.concurrency);
    script = model.script;
    server.turns.length = 0;
    const opened = await open({ task: 'Improvise.', budget: given.budget });
    try {
      await holds({ ...given, ...opened, server, play: (moves) => play(opened, model, given.order, moves) });
    } finally {
      await opened.run.close();
    }
  });
  await fc.assert(property, { seed, numRuns: 30, endOnFailure: true });
}

test('any run ends, within its budget, with every letter read once and every parent told', async () => {
  await check(20261225, async ({ run, events, server, budget, user, play }) => {
    const overspent = [];
    run.subscribe(() => overspent.push(...[...run.state.agents.values()].filter((agent) => agent.budgetLeft < 0)));
    await play(user);

    const agents = [...run.state.agents.values()];
    expect(agents.filter((agent) => isActive(agent.status))).toEqual([]);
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
}, 300_000);

test('nothing is alive after a stop, whenever it comes', async () => {
  await check(7, async ({ run, events, server, user, stopAfter, play }) => {
    const stoppedAt = await play([...user, { kind: 'stopAll', after: stopAfter }]);

    expect([...run.state.agents.values()].filter((agent) => isActive(agent.status))).toEqual([]);
    // The model answers nothing more, so a loop that had survived would keep its request open.
    await expect.poll(server.inFlight).toBe(0);
    await run.close();
    expect(events.slice(stoppedAt)).toEqual([]);
  });
}, 300_000);
