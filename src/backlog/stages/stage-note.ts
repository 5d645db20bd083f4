import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { AGENT_ROLES } from '../../definitions/config/backlog-config';
import { replaceSync } from '../../workspace/paths/replace-sync';
import { Baseline, Checkout } from '../git/checkout';
import type { Repository } from '../git/repository';
import { Preparation } from '../git/work';

/** All that it takes to commit a developer's checkout. */
const Build = z.object({
  branch: z.string(),
  /** Where the branch was when the work began. */
  from: z.string(),
  message: z.string(),
  /** The ticket that owns the branch, and the key of its first record, which no later ticket with its ID has. */
  owner: z.string(),
  ownerKey: z.string(),
  /** The commit of unfinished work that the checkout took up. */
  unfinished: z.string().optional(),
  preparation: Preparation,
});
export type Build = z.infer<typeof Build>;

/** A ticket as its stage began, which tells after a kill whether the stage is still wanted. */
const TicketStamp = z.object({
  ticket: z.string(),
  title: z.string(),
  /** The key of the ticket's first record, if it had one. */
  ticketKey: z.string().optional(),
  /** How many results the ticket had. */
  results: z.number(),
  /** A digest of the task. */
  task: z.string(),
});
export type TicketStamp = z.infer<typeof TicketStamp>;

/** Kept beside a checkout until its stage's result is recorded, for the next start after a kill. */
const StageNote = TicketStamp.extend({
  role: z.enum(AGENT_ROLES),
  run: z.string(),
  startedAt: z.number(),
  baseline: Baseline,
  build: Build.optional(),
});
export type StageNote = z.infer<typeof StageNote>;

export interface NotedCheckout {
  checkout: Checkout;
  note: StageNote;
}

const fileOf = ({ notes }: Checkout) => path.join(notes, 'stage.json');

export function writeNote(checkout: Checkout, note: StageNote): void {
  replaceSync(fileOf(checkout), JSON.stringify(note));
}

export function readNote(checkout: Checkout): StageNote | undefined {
  try {
    return StageNote.parse(JSON.parse(readFileSync(fileOf(checkout), 'utf8')));
  } catch {
    return undefined;
  }
}

/** The checkouts of the stages on this machine whose result is not recorded. */
export function notedCheckouts(repository: Repository): NotedCheckout[] {
  return Checkout.withNotes(repository).flatMap((checkout) => {
    const note = readNote(checkout);
    if (note) checkout.baseline = note.baseline;
    return note ? { checkout, note } : [];
  });
}
