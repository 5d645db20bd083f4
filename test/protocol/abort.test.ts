import { expect, test } from 'vitest';
import { timeoutSignal } from '../../src/protocol/abort';

test('a time limit that is joined with another signal outlasts garbage collections', async () => {
  const signal = AbortSignal.any([new AbortController().signal, timeoutSignal(300)]);
  await expect.poll(() => (globalThis.gc(), signal.aborted), { interval: 100 }).toBe(true);
});
