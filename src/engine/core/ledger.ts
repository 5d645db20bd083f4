import { untilAborted } from '../../protocol/abort';
import { messageOf } from '../../protocol/errors';
import type { EventBody, Pause, RunEvent, StreamEvent } from '../../protocol/events';
import type { Secrets } from '../../secrets/secrets';
import type { Journal } from '../journal/journal';
import { maskEvent, maskForJournal } from './mask-event';
import type { Changes, Projections } from './projections';

/** Called after the event is folded in. A listener that sends a command must not do so within the call. */
export type Listener = (event: RunEvent | StreamEvent, changes: Changes) => void;

const NO_CHANGES: Changes = { agents: [], log: [] };

/** The one way in which a live run changes: an event is masked, journalled, folded in and passed on. */
export class Ledger {
  private readonly listeners = new Set<Listener>();
  private scheduled?: NodeJS.Immediate;
  private pauseOver?: Promise<void>;
  private endPause?: () => void;

  constructor(
    private readonly projections: Projections,
    private readonly journal: Journal,
    private readonly secrets: Secrets,
  ) {}

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  emit(body: EventBody): void {
    // Every request is built from the folded events, so this is also what keeps secrets from the model.
    const masked = maskEvent(body, this.secrets);
    // Not `{ ...masked, at }`: V8 would give each event a hidden class of its own, and slow all that reads it.
    const event = Object.assign({}, masked, { at: Date.now() });
    const changes = this.projections.apply(event);
    this.journal.append(maskForJournal(event, this.secrets));
    this.scheduled ??= setImmediate(() => this.flush());
    for (const listener of this.listeners) listener(event, changes);
  }

  stream(event: StreamEvent): void {
    for (const listener of this.listeners) listener(event, NO_CHANGES);
  }

  /** Writes out every event so far. When it cannot, the run pauses. */
  flush(): boolean {
    clearImmediate(this.scheduled);
    this.scheduled = undefined;
    try {
      this.journal.flush();
      return true;
    } catch (error) {
      const message = `The run's journal cannot be written (${messageOf(error)}). Free some disk space, then continue.`;
      this.pause({ cause: 'journal', message });
      return false;
    }
  }

  sync(): Promise<void> {
    return this.journal.sync();
  }

  /** Pauses the run. The first cause stands, so that a hundred agents that meet one failure give one message. */
  pause(pause: Pause): void {
    if (!this.projections.state.summary.pause) this.emit({ type: 'run.paused', pause });
  }

  continue(): void {
    if (!this.projections.state.summary.pause) return;
    this.emit({ type: 'run.continued' });
    this.endPause?.();
    this.pauseOver = undefined;
  }

  /**
   * A promise for the end of the pause, or undefined if there is none. Ask again afterwards: a new one may have begun.
   */
  waitIfPaused(signal: AbortSignal): Promise<void> | undefined {
    if (!this.projections.state.summary.pause) return undefined;
    this.pauseOver ??= new Promise((resolve) => (this.endPause = resolve));
    return untilAborted(this.pauseOver, signal);
  }

  async unpaused(signal: AbortSignal): Promise<void> {
    while (this.projections.state.summary.pause) await this.waitIfPaused(signal);
    signal.throwIfAborted();
  }

  close(): void {
    this.flush();
    clearImmediate(this.scheduled);
    this.journal.close();
    this.listeners.clear();
  }
}
