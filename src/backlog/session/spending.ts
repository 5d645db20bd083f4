import { setMaxListeners } from 'node:events';
import type { BacklogConfig } from '../../definitions/config/backlog-config';
import { addUsage, formatTokens, noUsage, totalTokens, type Usage } from '../../protocol/usage';
import { Halt } from '../core/halt';
import type { UsageMeter } from '../stages/usage-meter';

/** Caps on a whole session. 0 lifts a cap. */
export interface SessionCaps {
  tickets: number;
  cost: number;
  tokens: number;
  hours: number;
}

export function capsOf(config: BacklogConfig, flags: { cost?: number; tokens?: number } = {}): SessionCaps {
  const { max_tickets: tickets, max_hours: hours } = config;
  return { tickets, hours, cost: flags.cost ?? config.max_cost, tokens: flags.tokens ?? config.max_tokens };
}

/** Adds up the usage that a session's runs report, and says when that reaches a cap. */
export class SessionSpending implements UsageMeter {
  private readonly byRun = new Map<string, Usage>();
  private readonly controller = new AbortController();
  readonly capReached = this.controller.signal;

  constructor(public caps: SessionCaps = { tickets: 0, cost: 0, tokens: 0, hours: 0 }) {
    // Each running stage listens.
    setMaxListeners(0, this.capReached);
  }

  get spent(): Usage {
    return [...this.byRun.values()].reduce(addUsage, noUsage());
  }

  report(run: string, usage: Usage): void {
    // A run can still spend while it closes, after the figure in its stage's report was taken.
    if (totalTokens(usage) < totalTokens(this.byRun.get(run) ?? noUsage())) return;
    this.byRun.set(run, usage);
    this.checkCaps();
  }

  /** Takes up a change of the configured caps. One that a flag has set stays, as does the time that the night ends. */
  follow(before: SessionCaps, now: SessionCaps): void {
    for (const key of ['tickets', 'cost', 'tokens'] as const)
      if (this.caps[key] === before[key]) this.caps = { ...this.caps, [key]: now[key] };
    this.checkCaps();
  }

  private checkCaps(): void {
    const [{ cost, tokens }, { spent }] = [this.caps, this];
    const reach = (cap: string) => this.controller.abort(new Halt(`The cap of ${cap} is reached.`, 'cap'));
    if (cost > 0 && spent.cost >= cost) reach(`$${cost}`);
    else if (tokens > 0 && totalTokens(spent) >= tokens) reach(`${formatTokens(tokens)} tokens`);
  }
}
