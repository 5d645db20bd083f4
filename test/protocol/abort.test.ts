import { expect, test } from 'vitest';
import { StepAbort, timeoutSignal } from '../../src/protocol/abort';

test('a time limit that is joined with another signal outlasts garbage collections', async () => {
  const signal = AbortSignal.any([new AbortController().signal, timeoutSignal(300)]);
  await expect.poll(() => (globalThis.gc(), signal.aborted), { interval: 100 }).toBe(true);
});

test('a step aborts with the outer signal, and by itself without touching the next step', () => {
  const outer = new AbortController();
  const given = new StepAbort(outer.signal);
  given.abort();
  given.release();
  const next = new StepAbort(outer.signal);
  expect([given.signal.aborted, next.signal.aborted, outer.signal.aborted]).toEqual([true, false, false]);
  outer.abort('stopped');
  expect(next.signal.reason).toBe('stopped');
});

test('steps that overlap abort apart, also after an earlier one has left its signal for reuse', () => {
  const outer = new AbortController();
  new StepAbort(outer.signal).release();
  const [first, second] = [new StepAbort(outer.signal), new StepAbort(outer.signal)];
  first.abort();
  expect([first.signal.aborted, second.signal.aborted]).toEqual([true, false]);
  second.release();
  outer.abort('stopped');
  expect(new StepAbort(outer.signal).signal.reason).toBe('stopped');
});
