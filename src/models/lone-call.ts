import type { CallOptions } from './models';

const ignore = () => undefined;

/** The options for a request that belongs to no run: it goes first, no cap holds it back, and nobody follows it. */
export const LONE_CALL: Omit<CallOptions, 'signal'> = {
  urgent: true,
  admit: ignore,
  onDelay: ignore,
  onText: ignore,
  onRestart: ignore,
  onAttemptEnd: ignore,
};
