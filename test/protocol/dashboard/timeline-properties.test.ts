import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeLanes, PHASES } from '../../../src/protocol/dashboard/dashboard';
import { Timeline } from '../../../src/protocol/dashboard/timeline';
import { usageOf } from '../../../src/protocol/dashboard/timeline-figures';
import { coarsen, spansOf, timesOf } from '../../../src/protocol/dashboard/timeline-spans';
import { view } from '../../support/dashboard';
import { call, start } from '../../support/harness';
import { lockstep } from '../../support/lockstep';
import type { Turn } from '../../support/model-server';

const seed = 20_261_225;
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** Agents that delegate, read, message, block and fail by the numbers that they are given. */
function byDice(dice: number[]) {
  let rolls = 0;
  return ({ tools, step, agent, response }: Turn) => {
    const roll = dice[rolls++ % dice.length];
    if (step > 3) return 'Done.';
    if (tools.includes('DelegateTask') && step < 2) {
      return [0, 1].map((index) =>
        call('DelegateTask', { task: 'Work.', budget: (roll >> index) % 3, notify: roll > 6 }),
      );
    }
    if (roll < 3) return call('Glob', { pattern: '*' });
    if (agent === 'root' || roll > 5) return 'Done.';
    if (roll < 5) return call('SendMessage', { to: 'parent', message: 'Which?', blocked: roll === 4 });
    response.writeHead(400).end('{"error":{"message":"Refused."}}');
  };
}

test('any real run, cut anywhere and at any pace, gives figures that agree with each other', async () => {
  const journals = [];
  for (const dice of fc.sample(fc.array(fc.nat(9), { minLength: 5 }), { seed, numRuns: 5 })) {
    const model = lockstep(byDice(dice));
    const { run, events } = await start(model.script, { budget: 8 });
    const playOut = async () => {
      for (let step = 0; await model.step(run, dice[step % dice.length]);) step++;
    };
    await playOut();
    await run.send({ type: 'message', agent: `a${run.state.agents.size - 1}`, text: 'Look again.' });
    await playOut();
    journals.push([...events]);
  }
  expect(Math.min(...journals.map((events) => view(events).lanes.size))).toBeGreaterThan(2);

  // A step back stands for a change of the computer's clock.
  const paces = fc.array(fc.integer({ min: -50, max: 5000 }), { minLength: 1 });
  const journal = fc.nat(journals.length - 1).map((index) => journals[index]);
  const property = fc.property(journal, paces, fc.nat(), fc.integer({ min: 1, max: 30 }), (whole, gaps, cut, batch) => {
    let at = 1_000_000;
    const first = whole.findIndex((event) => event.type === 'agent.created') + 1;
    const kept = whole.slice(0, cut % 2 ? undefined : first + (cut % whole.length));
    const events = kept.map((event, index) => ({ ...event, at: (at += gaps[index % gaps.length]) }));
    const { run, lanes, figures } = view(events, at + 100);

    expect(run.path.map((step) => step.start)).toEqual([0, ...run.path.slice(0, -1).map((step) => step.end)]);
    expect(run.path.at(-1).end).toBe(run.elapsed);
    expect(run.path.every((step) => step.end >= step.start)).toBe(true);
    expect(sum(Object.values(figures.pathTimes))).toBe(run.elapsed);
    expect(run.busy).toBeLessThanOrEqual(run.elapsed);
    expect(figures.work).toBeLessThanOrEqual(run.busy * run.peak);
    expect(usageOf(run.models)).toEqual(figures.usage);
    expect(figures.usage).toEqual(lanes.get('a0').subtreeUsage);
    for (const { marks, status } of lanes.values()) {
      expect(marks.at(-1).phase === 'ended').toBe(status !== 'working' && status !== 'waiting');
      expect(marks.every((mark, index) => mark.at >= (marks[index - 1]?.at ?? 0) && mark.at <= run.elapsed)).toBe(true);
    }

    const live = new Timeline();
    let merged = new Map();
    for (const [index, event] of events.entries()) {
      live.apply(event);
      if (index % batch === 0 || index === events.length - 1) merged = mergeLanes(merged, live.takeLanes(false));
    }
    expect([...merged]).toEqual([...lanes]);
  });
  fc.assert(property, { seed, numRuns: 150 });
});

test('a coarsened bar covers the same time, in few pieces, and keeps the share of each phase', () => {
  const step = fc.record({ length: fc.integer({ min: 1, max: 60 }), phase: fc.constantFrom(...PHASES, 'ended') });
  const property = fc.property(
    fc.array(step, { maxLength: 500, size: 'max' }),
    fc.integer({ min: 1, max: 400 }),
    (steps, grain) => {
      let end = 0;
      const marks = steps.map(({ length, phase }) => ({ at: (end += length) - length, phase }));
      const spans = spansOf(marks, 0, end);
      const drawn = coarsen(spans, grain);
      const gaps = steps.filter(({ phase }) => phase === 'ended').length;
      const [before, after] = [timesOf(spans), timesOf(drawn)];
      expect(sum(Object.values(after))).toBe(sum(Object.values(before)));
      expect(drawn.length).toBeLessThanOrEqual((2 * end) / grain + gaps + 1);
      for (const phase of PHASES) expect(Math.abs(after[phase] - before[phase])).toBeLessThanOrEqual(4 * grain);
    },
  );
  fc.assert(property, { seed, numRuns: 200 });
});
