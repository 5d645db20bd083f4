import { readClock } from '../protocol/state';
import type { RunContext } from './core/context';

const CHECK_MS = 2500;
/** The share of a long run's time that a kill may lose. Hours at a prompt then cost a few hundred events. */
const MOST_LOST = 0.02;

/**
 * Journals that a run is still driven while nothing else happens, as during a long request. After a kill, its clock can
 * only stop at its last event. Returns the function that ends the heartbeat.
 */
export function startHeartbeat({ state, ledger }: RunContext): () => void {
  const timer = setInterval(() => {
    const [{ clock }, now] = [state.summary, Date.now()];
    const isQuiet = now - state.lastEventAt >= Math.max(CHECK_MS, readClock(clock, now) * MOST_LOST);
    if (isQuiet && clock.since !== undefined) ledger.emit({ type: 'run.heartbeat' });
  }, CHECK_MS).unref();
  return () => clearInterval(timer);
}
