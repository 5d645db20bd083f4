import type { Run } from '../../engine';
import { agentOf, ROOT } from '../../protocol/state';
import { addUsage, formatTokens, noUsage, totalTokens, type Usage } from '../../protocol/usage';

/** Caps on a whole night. 0 lifts one. */
export interface SessionCaps {
  tickets: number;
  cost: number;
  tokens: number;
  hours: number;
}

const usageOf = (run: Run) => agentOf(run.state, ROOT).subtreeUsage;

function spentSince(before: Usage, run: Run): Usage {
  const usage = { ...usageOf(run) };
  for (const key of ['inputTokens', 'cachedTokens', 'outputTokens', 'cost', 'unpricedTokens'] as const)
    usage[key] -= before[key];
  return usage;
}

/** Adds up what a session's runs spend, and holds them to its caps together. */
export class SessionSpending {
  /** Each with what it had spent before this session. */
  private readonly live = new Map<Run, Usage>();
  private settled = noUsage();

  constructor(readonly limits: SessionCaps = { tickets: 0, cost: 0, tokens: 0, hours: 0 }) {}

  get spent(): Usage {
    return [...this.live].map(([run, before]) => spentSince(before, run)).reduce(addUsage, this.settled);
  }

  /** The cap that has been reached. */
  get reached(): string | undefined {
    const [{ cost, tokens }, { spent }] = [this.limits, this];
    if (cost > 0 && spent.cost >= cost) return `$${cost}`;
    return tokens > 0 && totalTokens(spent) >= tokens ? `${formatTokens(tokens)} tokens` : undefined;
  }

  /** Returns what to call when the run is closed. Of a resumed run, only what it spends from now on counts. */
  watch(run: Run, isResumed = false): () => void {
    const before = isResumed ? { ...usageOf(run) } : noUsage();
    this.live.set(run, before);
    const unsubscribe = run.subscribe(({ type }) => {
      if ((type === 'agent.replied' || type === 'agent.spent') && this.reached) queueMicrotask(() => this.holdAll());
    });
    return () => {
      unsubscribe();
      this.live.delete(run);
      this.settled = addUsage(this.settled, spentSince(before, run));
    };
  }

  /** Through each run's own cap, so that a reply that is paid for is still acted on and no new request starts. */
  private holdAll(): void {
    for (const run of this.live.keys()) {
      const caps = { ...run.state.summary.caps, tokens: Math.max(1, totalTokens(usageOf(run))) };
      run.send({ type: 'configure', caps }).catch(() => undefined);
    }
  }
}
