export const TICKET_STATES = ['todo', 'doing', 'blocked', 'done'] as const;
export type TicketState = (typeof TICKET_STATES)[number];

/** `trusted` is Swarm's own account and `trusted_authors`. A `member` belongs to the organisation. */
type AuthorTrust = 'trusted' | 'member' | 'stranger';

export interface Written {
  author: string;
  trust: AuthorTrust;
  body: string;
}

export interface Ticket extends Written {
  id: string;
  title: string;
  /** `parked` is outside the queue: in a state such as Linear's Triage, or no longer in the project. */
  state: TicketState | 'parked';
  labels: string[];
  blockedBy: string[];
  /** Those of `blockedBy` that are closed, whether or not they belong to this backlog. */
  closedBlockers: string[];
  /** Those of `closedBlockers` that were given up: archived unfinished, canceled, not planned or a duplicate. */
  droppedBlockers: string[];
  /** Oldest first. */
  comments: Written[];
  /** A web address, or a file's path. */
  link: string;
}

export interface Listing {
  /** The tickets that are not archived. */
  tickets: Ticket[];
  /** Why a ticket could not be read. */
  problems: string[];
  /** The file of the ticket that each problem is about. */
  problemFiles?: Map<string, string>;
}

export function isInQueue({ state }: Ticket): boolean {
  return state !== 'done' && state !== 'parked';
}

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

export function includesName(names: readonly string[], name: string): boolean {
  return names.some((other) => sameName(other, name));
}
