import pLimit from 'p-limit';

/** A semaphore: first come, first served. */
export class Slots {
  private readonly limit;

  constructor(count: number) {
    this.limit = pLimit(count);
  }

  get allTaken(): boolean {
    return this.limit.activeCount + this.limit.pendingCount >= this.limit.concurrency;
  }

  /**
   * Resolves with the function that releases the slot. An abort either rejects or comes too late, so no slot is lost.
   */
  take(signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => reject(signal.reason as Error);
      signal.addEventListener('abort', abort, { once: true });
      void this.limit(() => {
        signal.removeEventListener('abort', abort);
        return signal.aborted ? undefined : new Promise<void>((release) => resolve(release));
      });
    });
  }
}
