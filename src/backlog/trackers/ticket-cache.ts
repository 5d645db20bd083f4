import { relatedTickets } from '../tickets/basis';
import { Board } from '../tickets/board';
import { chainOf } from '../tickets/chain';
import { roleLabels } from '../tickets/roles';
import { isInQueue, type Ticket } from '../tickets/ticket';

interface Source {
  /** Every ticket of the backlog by ID, with a text that changes whenever the issue's own fields do. */
  versions: Map<string, string>;
  /** Reads tickets in full, and leaves out those that are gone. */
  read(ids: string[]): Promise<Ticket[]>;
  /** The tickets whose comments or blockers have changed, where asking is cheaper than reading. */
  changedAmong?(ids: string[]): Promise<string[]>;
}

/**
 * Makes a second listing cheap. A tracker may not count an edited comment or a new blocker as a change to the issue, so
 * the tickets that a stage or a merge can depend on are never taken on their version alone.
 */
export class TicketCache {
  private readonly known = new Map<string, { version: string | undefined; ticket: Ticket }>();

  async list(source: Source): Promise<Ticket[]> {
    const { versions } = source;
    const ids = [...versions.keys()];
    for (const id of this.known.keys()) if (!versions.has(id)) this.known.delete(id);
    let due = ids.filter((id) => this.known.get(id)?.version !== versions.get(id));
    const checked = new Set(due);
    // A new blocker brings further tickets into play, so this goes on until none is left.
    for (;;) {
      const read = await source.read(due);
      for (const id of due) this.known.delete(id);
      for (const ticket of read) this.known.set(ticket.id, { version: versions.get(ticket.id), ticket });
      const tickets = ids.flatMap((id) => this.known.get(id)?.ticket ?? []);
      const unchecked = idsInPlay(tickets).filter((id) => !checked.has(id));
      if (unchecked.length === 0) return tickets;
      for (const id of unchecked) checked.add(id);
      due = (await source.changedAmong?.(unchecked)) ?? unchecked;
    }
  }
}

function idsInPlay(tickets: Ticket[]): string[] {
  const board = new Board({ tickets, problems: [] });
  const inPlay = tickets
    .filter((ticket) => isInQueue(ticket) && roleLabels(ticket).length > 0)
    .flatMap((ticket) => [
      ticket,
      ...relatedTickets(board, ticket, 'implementation'),
      ...(chainOf(board, ticket)?.tickets ?? []),
    ]);
  return [...new Set(inPlay.map(({ id }) => id))];
}
