import path from 'node:path';
import { Refusal } from '../../protocol/errors';
import { roleOf, verifies } from './roles';
import { includesName, type Listing, type Ticket } from './ticket';

const fold = (id: string) => id.trim().replace(/^#/, '').toLowerCase();
const byId = new Intl.Collator('en', { numeric: true });

/** Something wrong with a ticket, and the ticket's file or web address. */
export interface TicketProblem {
  text: string;
  link?: string;
}

/** Enough of a ticket to find it by its ID, and to tell a copy of it. */
export type TicketOutline = Pick<Ticket, 'id' | 'title' | 'state' | 'trust'>;

export class UnreadableTicket extends Refusal {
  constructor(readonly problem: TicketProblem) {
    super(problem.text);
  }
}

/** The backlog at one moment, and how its tickets depend on each other. */
export class Board {
  /** In the order of their IDs, which is the order of the queue. */
  readonly tickets: Ticket[];
  private readonly index: Map<string, Ticket>;
  private followers?: Map<Ticket, Ticket[]>;

  constructor(private readonly listing: Listing) {
    this.tickets = listing.tickets.toSorted((a, b) => byId.compare(a.id, b.id));
    this.index = new Map(this.tickets.map((ticket) => [fold(ticket.id), ticket]));
  }

  /** A board of tickets without text, labels or comments. */
  static fromOutlines(outlines: (TicketOutline & { blockedBy?: string[] })[]): Board {
    const blank = { author: '', body: '', link: '', labels: [], comments: [] };
    const blockers = { blockedBy: [], closedBlockers: [], droppedBlockers: [] };
    return new Board({ tickets: outlines.map((outline) => ({ ...blank, ...blockers, ...outline })), problems: [] });
  }

  outlines(): TicketOutline[] {
    return this.tickets.map(({ id, title, state, trust }) => ({ id, title, state, trust }));
  }

  find(id: string): Ticket | undefined {
    return this.index.get(fold(id));
  }

  get(id: string): Ticket {
    const ticket = this.find(id);
    if (ticket) return ticket;
    const unreadable = this.unreadable().find(({ link }) => link && fold(path.parse(link).name) === fold(id));
    throw unreadable ? new UnreadableTicket(unreadable) : new Refusal(`There is no ticket ${id} in the backlog.`);
  }

  /** This board with a newer reading of one ticket. */
  with(ticket: Ticket): Board {
    const others = this.tickets.filter(({ id }) => fold(id) !== fold(ticket.id));
    return new Board({ ...this.listing, tickets: [...others, ticket] });
  }

  blockersOf(ticket: Ticket): Ticket[] {
    return ticket.blockedBy.flatMap((id) => this.find(id) ?? []);
  }

  unknownBlockersOf(ticket: Ticket): string[] {
    return ticket.blockedBy.filter((id) => !this.find(id) && !includesName(ticket.closedBlockers, id));
  }

  /** The blockers, and theirs for as long as `through` says so. Nearest first. */
  upstreamOf(ticket: Ticket, through: (blocker: Ticket) => boolean): Ticket[] {
    const found = new Set([ticket]);
    for (const next of found) {
      if (next === ticket || through(next)) for (const blocker of this.blockersOf(next)) found.add(blocker);
    }
    return [...found].slice(1);
  }

  /** The tickets whose branch this one could mean. A ticket that builds has its own. */
  ownersOf(ticket: Ticket): Ticket[] {
    const role = roleOf(ticket);
    if (role === 'feature' || role === 'implementation') return [ticket];
    if (!verifies(role) && role !== 'fix' && role !== 'gate') return [];
    const isLink = (link: Ticket) => verifies(roleOf(link)) || roleOf(link) === 'fix';
    const upstream = this.upstreamOf(ticket, isLink);
    const implementations = upstream.filter((other) => roleOf(other) === 'implementation');
    if (implementations.length > 0) return implementations;
    // A chain can also start with a fix, as for a bug report.
    return [ticket, ...upstream].filter((other) => roleOf(other) === 'fix').slice(-1);
  }

  /** The owner and every ticket that works on its branch. */
  membersOf(owner: Ticket): Ticket[] {
    if (!this.followers) {
      this.followers = new Map();
      for (const ticket of this.tickets) {
        const [only, another] = this.ownersOf(ticket);
        if (only && !another) this.followers.set(only, [...(this.followers.get(only) ?? []), ticket]);
      }
    }
    return this.followers.get(owner) ?? [owner];
  }

  problems(): string[] {
    return this.linkedProblems().map(({ text }) => text);
  }

  /** Unreadable tickets, unknown blockers and dependency cycles. */
  linkedProblems(): TicketProblem[] {
    const open = this.tickets.filter((ticket) => ticket.state !== 'done');
    const unknown = open.flatMap((ticket) =>
      this.unknownBlockersOf(ticket).map((id) => ({
        text: `${ticket.id} is blocked by ${id}, which is not in the backlog.`,
        link: ticket.link,
      })),
    );
    return [...this.unreadable(), ...unknown, ...this.cycles(open)];
  }

  private unreadable(): TicketProblem[] {
    return this.listing.problems.map((text) => ({ text, link: this.listing.problemFiles?.get(text) }));
  }

  private cycles(open: Ticket[]): TicketProblem[] {
    const cycles: TicketProblem[] = [];
    const unseen = new Set(open);
    const trail: Ticket[] = [];
    const visit = (ticket: Ticket) => {
      if (trail.includes(ticket)) {
        const ring = [...trail.slice(trail.indexOf(ticket)), ticket].map(({ id }) => id).join(' → ');
        cycles.push({ text: `These tickets block each other in a cycle: ${ring}.`, link: ticket.link });
      }
      if (!unseen.delete(ticket)) return;
      trail.push(ticket);
      this.blockersOf(ticket).forEach(visit);
      trail.pop();
    };
    open.forEach(visit);
    return cycles;
  }
}
