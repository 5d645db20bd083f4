import { expect, onTestFinished, test } from 'vitest';
import { LARGEST_BATCH, limitBatches, nextBatch } from '../../src/models/batch';

test('a crowd is released in order and in step, and other work gets turns in between', async () => {
  const steps = [];
  let isWaiting = true;
  const otherWork = () => isWaiting && steps.push('other') && setImmediate(otherWork);
  setImmediate(otherWork);
  await Promise.all(
    Array.from({ length: 1000 }, async (_, index) => {
      await nextBatch();
      steps.push(index);
      await Promise.resolve();
      steps.push('second stage');
    }),
  );
  isWaiting = false;

  expect(steps.filter(Number.isInteger)).toEqual([...Array(1000).keys()]);
  const turns = steps
    .join()
    .split('other')
    .filter((turn) => /\d/.test(turn));
  expect(Math.max(...turns.map((turn) => turn.match(/\d+/g).length))).toBe(64);
  for (const turn of turns) expect(turn).not.toMatch(/second stage,\d/);
});

test('a limit holds even below the smallest batch', async () => {
  limitBatches(2);
  onTestFinished(() => limitBatches(LARGEST_BATCH));
  let released = 0;
  const all = Promise.all(Array.from({ length: 100 }, () => nextBatch().then(() => released++)));
  await new Promise(setImmediate);
  expect(released).toBe(2);
  await all;
});
