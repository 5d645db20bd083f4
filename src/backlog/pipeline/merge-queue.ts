import { untilAborted } from '../../protocol/abort';

/**
 * Lets one chain at a time go from QA to its merge. Each merge changes the base, so two that were judged side by side
 * would have to be judged, and paid for, again.
 */
export class MergeQueue {
  private last = Promise.resolve();
  /** The tickets that have entered, the one whose turn it is first. */
  private readonly tickets: string[] = [];

  get first(): string | undefined {
    return this.tickets[0];
  }

  /** Waits for the ticket's turn, and returns the function that ends it. */
  async enter(ticket: string, signal: AbortSignal): Promise<() => void> {
    const before = this.last;
    let finish = () => {};
    const turn = new Promise<void>((resolve) => (finish = resolve));
    this.last = before.then(() => turn);
    this.tickets.push(ticket);
    const leave = () => (this.tickets.splice(this.tickets.indexOf(ticket), 1), finish());
    try {
      await untilAborted(before, signal);
    } catch (error) {
      leave();
      throw error;
    }
    return leave;
  }
}
