import type { Run } from '../../engine';
import { agentOf, ROOT } from '../../protocol/state';
import { noUsage, totalTokens, type Usage } from '../../protocol/usage';

/** Where runs report what they spend, so that several can share a cap. */
export interface UsageMeter {
  /** `spent` is the run's total so far. */
  report(run: string, spent: Usage): void;
  /** Aborts with a `Halt` once the shared cap is reached. */
  readonly capReached: AbortSignal;
}

/**
 * Reports a run's usage as it grows, and pauses the run at the shared cap. Of a resumed run, only what it spends from
 * now on counts.
 */
export function meterRun(meter: UsageMeter, run: Run, isResumed = false): { spent: () => Usage; stop: () => void } {
  const usage = () => agentOf(run.state, ROOT).subtreeUsage;
  const before = isResumed ? { ...usage() } : noUsage();
  const spent = () => {
    const since = { ...usage() };
    for (const key of ['inputTokens', 'cachedTokens', 'outputTokens', 'cost', 'unpricedTokens'] as const)
      since[key] -= before[key];
    return since;
  };
  // Through the run's own cap, so that a reply that is paid for is still acted on and no new request starts.
  const pause = () =>
    queueMicrotask(() => {
      const caps = { ...run.state.summary.caps, tokens: Math.max(1, totalTokens(usage())) };
      run.send({ type: 'configure', caps }).catch(() => undefined);
    });
  const unsubscribe = run.subscribe(({ type }) => {
    if (type !== 'agent.replied' && type !== 'agent.spent') return;
    if (meter.capReached.aborted) pause();
    meter.report(run.id, spent());
  });
  meter.capReached.addEventListener('abort', pause);
  const stop = () => {
    unsubscribe();
    meter.capReached.removeEventListener('abort', pause);
    meter.report(run.id, spent());
  };
  return { spent, stop };
}
