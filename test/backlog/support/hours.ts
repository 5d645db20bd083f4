import { onTestFinished, vi } from 'vitest';

/** Call it before a night with this cap. Returns the function that lets those hours pass at once. */
export function capOnHours(hours: number): () => void {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  return () => timers.mock.calls.find(([, delay]) => delay === hours * 3_600_000)[0]();
}
