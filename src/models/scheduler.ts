const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 30_000;
/** Rounds of successes before a learnt limit is tested. A failed test stalls everyone, so each one makes tests rarer. */
const FIRST_PATIENCE = 8;
const MOST_PATIENCE = 64;

/** In the order in which they are served. */
export type Lane = 'urgent' | 'retry' | 'normal';

/** The right to have one request in flight. */
export interface Slot {
  /** How many waves of refusals had come when it was granted. */
  wave: number;
}

interface Waiter {
  grant: (slot: Slot) => void;
  onDelay: (reason: string, until?: number) => void;
}

/** Doubles with each failure. The jitter keeps agents that failed together from returning together. */
export function backoff(failures: number): number {
  return Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (failures - 1)) * (0.75 + Math.random() / 4);
}

/** Decides when each request to one provider may go, and learns from refusals how many the provider takes at once. */
export class Scheduler {
  /** When a request last succeeded. */
  answeredAt?: number;
  /** Since when every request has been refused. */
  refusedSince?: number;

  private readonly lanes: Record<Lane, Set<Waiter>> = { urgent: new Set(), retry: new Set(), normal: new Set() };
  private inFlight = 0;
  private limit = Infinity;
  private wave = 0;
  private wavesInARow = 0;
  private successes = 0;
  private patience = 1;
  private isTesting = false;
  private pausedUntil = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly ceiling: () => number) {}

  /** Returns a slot at once if one is free. A promise rejects with the signal's reason. */
  acquire(lane: Lane, signal: AbortSignal, onDelay: Waiter['onDelay']): Slot | Promise<Slot> {
    this.dispatch();
    if (this.hasRoom()) return this.take();
    return new Promise((resolve, reject) => {
      const leave = () => {
        this.lanes[lane].delete(waiter);
        this.setTimer();
        reject(signal.reason as Error);
      };
      const grant = (slot: Slot) => {
        signal.removeEventListener('abort', leave);
        resolve(slot);
      };
      const waiter = { grant, onDelay };
      signal.addEventListener('abort', leave, { once: true });
      this.lanes[lane].add(waiter);
      this.setTimer();
      this.tell(waiter);
    });
  }

  /** Every slot is released once, after `succeeded` or `refused` if either applies. */
  release(): void {
    this.inFlight--;
    this.dispatch();
  }

  succeeded(slot: Slot): void {
    this.answeredAt = Date.now();
    this.refusedSince = undefined;
    this.wavesInARow = 0;
    // Only a full house says anything about the limit.
    if (slot.wave < this.wave || this.inFlight < this.limit) return;
    this.successes++;
    if (this.successes < this.limit * (this.isTesting ? 2 : this.patience)) return;
    // A wider limit that has held shows that the provider has eased, so the next step is a larger one.
    this.limit += this.isTesting ? Math.ceil(this.limit / 2) : 1;
    this.patience = this.isTesting ? 1 : this.patience;
    this.isTesting = true;
    this.successes = 0;
  }

  /** Each refusal in a wave takes one off the number that was in flight, which leaves the number that was accepted. */
  refused(slot: Slot, retryAfterMs: number | undefined): void {
    const now = Date.now();
    this.refusedSince ??= now;
    const startsWave = slot.wave === this.wave;
    if (startsWave) {
      this.wave++;
      this.wavesInARow++;
      this.limit = Math.min(this.limit, this.inFlight);
      this.patience = this.isTesting ? Math.min(MOST_PATIENCE, this.patience * FIRST_PATIENCE) : FIRST_PATIENCE;
      this.isTesting = false;
      this.successes = 0;
    }
    // When nothing at all is accepted, the limit is on a span of time, and says nothing of how many may go after it.
    if (this.limit === 1) this.patience = 1;
    else this.limit--;

    const ownWait = startsWave && (retryAfterMs === undefined || this.wavesInARow > 2) ? backoff(this.wavesInARow) : 0;
    const until = now + Math.ceil(Math.max(retryAfterMs ?? 0, ownWait));
    const isNews = startsWave || until > this.pausedUntil + 1000;
    this.pausedUntil = Math.max(this.pausedUntil, until);
    if (isNews) for (const lane of Object.values(this.lanes)) lane.forEach((waiter) => this.tell(waiter));
  }

  /** The run pauses on a long refusal. When the user goes on, the provider gets a fresh hearing. */
  forgive(): void {
    this.refusedSince = undefined;
    this.wavesInARow = 0;
  }

  private hasRoom(): boolean {
    return this.inFlight < Math.min(this.limit, this.ceiling()) && Date.now() >= this.pausedUntil;
  }

  private take(): Slot {
    this.inFlight++;
    return { wave: this.wave };
  }

  private dispatch(): void {
    for (const lane of Object.values(this.lanes)) {
      for (const waiter of lane) {
        if (!this.hasRoom()) return this.setTimer();
        lane.delete(waiter);
        waiter.grant(this.take());
      }
    }
    this.setTimer();
  }

  /** Runs only while someone waits out a pause, so that it never keeps a stopped run's process alive. */
  private setTimer(): void {
    const isWanted =
      Object.values(this.lanes).some((lane) => lane.size > 0) && this.inFlight < Math.min(this.limit, this.ceiling());
    if (isWanted) {
      this.timer ??= setTimeout(
        () => {
          this.timer = undefined;
          this.dispatch();
        },
        Math.max(1, this.pausedUntil - Date.now()),
      );
    } else {
      clearTimeout(this.timer);
      this.timer = undefined;
    }
  }

  private tell({ onDelay }: Waiter): void {
    if (Date.now() < this.pausedUntil) onDelay('rate limited', this.pausedUntil);
    else onDelay(this.limit < this.ceiling() ? 'rate limited' : 'queued');
  }
}
