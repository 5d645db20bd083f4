/** Settles as the promise does, or rejects as soon as the signal aborts. */
export function untilAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** `AbortSignal.timeout` for use in `AbortSignal.any`, where Node would collect it before it fires. */
export function timeoutSignal(milliseconds: number): AbortSignal {
  const signal = AbortSignal.timeout(milliseconds);
  // Node keeps a timeout signal alive only while it has a listener of its own.
  signal.addEventListener('abort', () => {}, { once: true });
  return signal;
}

/** By outer signal, a controller that was released without having aborted. Node makes a signal slowly. */
const spares = new WeakMap<AbortSignal, AbortController>();

/** A signal for one step. It aborts with the outer one, or by itself. A later step may be given the same signal. */
export class StepAbort {
  readonly signal: AbortSignal;
  private readonly controller: AbortController;

  constructor(private readonly outer: AbortSignal) {
    this.controller = spares.get(outer) ?? new AbortController();
    spares.delete(outer);
    this.signal = this.controller.signal;
    outer.addEventListener('abort', this.followOuter);
    if (outer.aborted) this.followOuter();
  }

  abort(): void {
    this.controller.abort();
  }

  /** Ends the step. Call it once, and do not call `abort` afterwards. */
  release(): void {
    this.outer.removeEventListener('abort', this.followOuter);
    if (!this.signal.aborted) spares.set(this.outer, this.controller);
  }

  private readonly followOuter = (): void => this.controller.abort(this.outer.reason);
}
