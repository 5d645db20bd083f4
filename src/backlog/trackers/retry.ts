import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../../protocol/abort';
import { Outage } from './tracker';

const LONGEST_WAIT_MS = 5 * 60_000;
const GRACE_MS = 5000;

/** `isRetry` tells work that cannot simply be repeated to look first for what the last attempt did. */
export type Retry = <Output>(work: (isRetry: boolean) => Promise<Output>) => Promise<Output>;

/** How many milliseconds to wait after this many failures in a row. */
export type Backoff = (failures: number) => number;

export const exponentialBackoff: Backoff = (failures) => Math.min(LONGEST_WAIT_MS, 500 * 2 ** failures);

interface RetrySettings {
  /** Asked at each failure. */
  mostRetries: () => number;
  backoff: Backoff;
  signal: AbortSignal;
  say: (text: string) => void;
}

export async function wait(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** Waits out every rate limit, and an outage for as many retries as are allowed just then. */
export function createRetry({ mostRetries, backoff, signal, say }: RetrySettings): Retry {
  return async (work) => {
    for (let failures = 0; ; failures++) {
      try {
        return await withinGrace(work(failures > 0), signal);
      } catch (error) {
        if (!(error instanceof Outage)) throw error;
        if (error.retryAfterMs === undefined && failures >= mostRetries()) throw error;
        const delay = Math.max(error.retryAfterMs ?? 0, backoff(failures));
        say(`${error.message} Trying again in ${Math.ceil(delay / 1000)} s.`);
        await wait(delay, signal);
      }
    }
  };
}

/** After a stop, a call still has a moment to record a result that is paid for. A call that hangs is then given up. */
export async function withinGrace<Output>(call: Promise<Output>, signal: AbortSignal): Promise<Output> {
  const graceOver = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const count = () => (timer = setTimeout(() => graceOver.abort(signal.reason), GRACE_MS));
  if (signal.aborted) count();
  signal.addEventListener('abort', count, { once: true });
  try {
    return await untilAborted(call, graceOver.signal);
  } finally {
    signal.removeEventListener('abort', count);
    clearTimeout(timer);
  }
}
