import { timeoutSignal } from '../../protocol/abort';
import { Refusal } from '../../protocol/errors';
import type { Listing, Ticket, TicketState, Written } from '../tickets/ticket';

/** Something that the orchestrator remembers about the whole backlog, such as who holds it. */
export interface Note extends Written {
  id: string;
  /** By the tracker's clock. */
  updatedAt: number;
}

export type Draft = Pick<Ticket, 'title' | 'body' | 'labels'>;

/** Every call may throw an `Outage`. All but `create`, `comment` and `addNote` can be repeated without harm. */
export interface Tracker {
  /** For messages: "Linear team ENG". */
  readonly name: string;
  list(): Promise<Listing>;
  /** Always asks the tracker, never a cache. */
  get(id: string): Promise<Ticket>;
  /** Makes a `todo` ticket and returns its id. */
  create(draft: Draft): Promise<string>;
  comment(id: string, body: string): Promise<void>;
  setState(id: string, state: TicketState): Promise<void>;
  addLabel(id: string, label: string): Promise<void>;
  removeLabel(id: string, label: string): Promise<void>;
  addBlocker(id: string, blocker: string): Promise<void>;
  /** Takes a ticket off the list without deleting it. */
  archive(id: string): Promise<void>;
  notes(): Promise<Note[]>;
  addNote(body: string): Promise<void>;
  /** False when the note is gone. */
  editNote(id: string, body: string): Promise<boolean>;
  removeNote(id: string): Promise<void>;
}

/** A failure that time may cure. A write that ends in one may have taken effect. */
export class Outage extends Error {
  constructor(
    message: string,
    /** Set for a rate limit. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The service does not accept the token, so no ticket can go on. */
export class AccessDenied extends Refusal {}

/** A shared tracker keeps the notes as comments on one closed ticket. */
export const NOTES_TICKET = {
  title: 'Swarm autopilot',
  body: 'Swarm keeps its lease on this backlog and its record of the plan in the comments below. Leave this closed.',
  labels: ['swarm:autopilot'],
} as const satisfies Draft;

const REQUEST_TIMEOUT_MS = 60_000;

/** Ends a request that takes too long, or that outlives its session. */
export function requestSignal(closed?: AbortSignal): AbortSignal {
  return AbortSignal.any([timeoutSignal(REQUEST_TIMEOUT_MS), ...(closed ? [closed] : [])]);
}

const LONGEST_BODY = 65_000;

/** Cuts the middle, so that a comment keeps its verdict at the top and its record at the bottom. */
export function fitBody(text: string): string {
  // A NUL would make a ticket's file read as binary.
  const body = text.replaceAll('\0', '␀');
  if (body.length <= LONGEST_BODY) return body;
  const gap = `\n\n[${body.length - LONGEST_BODY} characters were cut here, to fit the tracker.]\n\n`;
  return `${body.slice(0, 20_000)}${gap}${body.slice(20_000 - LONGEST_BODY)}`.toWellFormed();
}
