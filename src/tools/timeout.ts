import { agreed } from './arguments';

const LONGEST_TIMEOUT = 3_600_000;
/** Nobody means less than a second, so a smaller `timeout` is in seconds, as some products have it. */
const SHORTEST_TIMEOUT = 1000;

/** A call's timeout in milliseconds, whichever parameter gives it. */
export function timeoutOf(given: {
  timeout?: number;
  timeout_ms?: number;
  timeout_seconds?: number;
}): number | undefined {
  const { timeout, timeout_ms, timeout_seconds } = given;
  const milliseconds = agreed({
    timeout: timeout && (timeout < SHORTEST_TIMEOUT ? timeout * 1000 : timeout),
    timeout_ms,
    timeout_seconds: timeout_seconds && timeout_seconds * 1000,
  });
  return milliseconds && Math.min(milliseconds, LONGEST_TIMEOUT);
}
