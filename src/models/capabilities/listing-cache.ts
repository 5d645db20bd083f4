import { timeoutSignal, untilAborted } from '../../protocol/abort';
import type { Listing } from '../provider';
import type { Route } from '../route';

const WAIT_SECONDS = 5;
/** How long a listing is cached. A self-hosted server may be restarted with another window at any time. */
const KEPT_MS = { selfHosted: 60_000, otherwise: 3_600_000 };

/** The limits that a provider lists for one model, fetched once for all agents. */
export class ListingCache {
  listing?: Listing;
  /** The latest lookup. `until` is infinite while it runs, and 0 if it was stopped. */
  private last?: { route: Route; until: number; done: Promise<void> };

  constructor(private readonly model: string) {}

  async refresh(route: Route, signal: AbortSignal): Promise<void> {
    // Again if the agent that was asking has been stopped.
    do {
      const { last } = this;
      const isCurrent = last?.route.provider === route.provider && Date.now() < last.until;
      if (isCurrent && last.until !== Infinity) return;
      if (!isCurrent) {
        const next = { route, until: Infinity, done: Promise.resolve() };
        next.done = this.ask(route, signal).then((keptMs) => void (next.until = keptMs && Date.now() + keptMs));
        this.last = next;
      }
      await untilAborted(this.last?.done ?? Promise.resolve(), signal);
    } while (this.last?.until === 0);
  }

  /** Fetches the listing, and returns for how long to cache the outcome. A failure leaves the limits unknown. */
  private async ask({ provider, endpoint }: Route, signal: AbortSignal): Promise<number> {
    if (!provider.describe) return KEPT_MS.otherwise;
    const timeout = timeoutSignal((endpoint?.preset.lookupSeconds ?? WAIT_SECONDS) * 1000);
    const limited = AbortSignal.any([signal, timeout]);
    try {
      this.listing = await untilAborted(provider.describe(this.model, limited), limited);
      return endpoint?.preset.windowSetting ? KEPT_MS.selfHosted : KEPT_MS.otherwise;
    } catch {
      if (signal.aborted) return 0;
      return timeout.aborted ? KEPT_MS.otherwise : KEPT_MS.selfHosted;
    }
  }
}
