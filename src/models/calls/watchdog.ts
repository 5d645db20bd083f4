import { StepAbort } from '../../protocol/abort';

/** How long keep-alives alone may hold a request open. DeepSeek queues one for up to ten minutes. */
const LONGEST_QUEUE_MS = 900_000;

/**
 * The signal for one attempt. It aborts with the caller's, or when the stream stalls. A chunk costs one clock reading.
 */
export class Watchdog {
  events = 0;
  stalled = false;
  readonly signal: AbortSignal;
  private readonly step: StepAbort;
  private activeAt = performance.now();
  private progressedAt = this.activeAt;
  private timer: NodeJS.Timeout;

  constructor(
    outer: AbortSignal,
    private readonly silenceMs: number,
  ) {
    this.step = new StepAbort(outer);
    this.signal = this.step.signal;
    this.timer = setTimeout(this.check, silenceMs);
  }

  readonly noteActivity = (events: number): void => {
    this.activeAt = performance.now();
    if (events > 0) this.progressedAt = this.activeAt;
    this.events += events;
  };

  stop(): void {
    clearTimeout(this.timer);
    this.step.release();
  }

  private readonly check = (): void => {
    const left = Math.min(this.activeAt + this.silenceMs, this.progressedAt + LONGEST_QUEUE_MS) - performance.now();
    if (left > 0) this.timer = setTimeout(this.check, left);
    else {
      this.stalled = true;
      this.step.abort();
    }
  };
}
