import { expect, test } from 'vitest';
import { LearntLimit } from '../../../src/models/calls/learnt-limit';

const CEILING = 32;

/** Sends rounds of as many requests as the limit allows, to a provider that takes `accepted` at once. */
function send(limit: LearntLimit, accepted: number, requests: number) {
  let refused = 0;
  for (let done = 0; done < requests;) {
    const inFlight = Math.min(limit.value, CEILING);
    if (inFlight > accepted) {
      limit.refusedAt(inFlight);
      for (let more = accepted + 1; more < inFlight; more++) limit.refusedAgain();
      refused += inFlight - accepted;
    } else for (let one = 0; one < inFlight; one++) limit.succeededAtLimit();
    done += Math.min(inFlight, accepted);
  }
  return refused;
}

test('one wave of refusals finds the limit', () => {
  const limit = new LearntLimit();
  expect([send(limit, 10, 10), limit.value]).toEqual([22, 10]);
});

test('a steady limit is probed less and less often', () => {
  const limit = new LearntLimit();
  send(limit, 10, 10);
  expect([send(limit, 10, 300), send(limit, 10, 300), limit.value]).toEqual([1, 0, 10]);
});

test('the limit widens again when the provider eases', () => {
  const limit = new LearntLimit();
  send(limit, 2, 2);
  expect(limit.value).toBe(2);
  expect(send(limit, Infinity, 100)).toBe(0);
  expect(limit.value).toBeGreaterThanOrEqual(CEILING);
});
