import { afterAll, beforeAll, onTestFinished } from 'vitest';

type Cleanup = () => unknown;
let shared: Cleanup[] | undefined;

/** Runs when the test ends, or inside `beforeAllTests` when the last of those tests does. */
export function cleanUp(cleanup: Cleanup): void {
  if (shared) shared.push(cleanup);
  else onTestFinished(async () => void (await cleanup()));
}

/** `beforeAll` for a set-up that makes a world. */
export function beforeAllTests(setUp: () => Promise<void>, timeout: number): void {
  const cleanups: Cleanup[] = [];
  beforeAll(() => ((shared = cleanups), setUp().finally(() => (shared = undefined))), timeout);
  afterAll(async () => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  });
}
