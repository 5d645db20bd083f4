import { readFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { AGENT_ROLES } from '../../definitions/config/backlog-config';
import { replaceSync } from '../../workspace/paths/replace-sync';
import { Baseline, type Checkout } from '../git/checkout';
import { Preparation } from '../git/work';
import { recordIn } from '../tickets/records';
import type { Ticket } from '../trackers/tracker';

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

/** Kept beside a checkout while its stage runs, for the next start after a kill. */
const StageNote = z.object({
  ticket: z.string(),
  title: z.string(),
  /** The key of the ticket's first record, if it had one. */
  ticketKey: z.string().optional(),
  /** How many results the ticket had. */
  results: z.number(),
  role: z.enum(AGENT_ROLES),
  run: z.string(),
  /** A digest of the task. */
  task: z.string(),
  startedAt: z.number(),
  baseline: Baseline,
  build: Build.optional(),
});
export type StageNote = z.infer<typeof StageNote>;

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

/** Also those from before the ticket was started afresh. */
export function allRecords({ comments }: Ticket) {
  return comments.flatMap((comment) => recordIn(comment) ?? []);
}

export function countResults(ticket: Ticket): number {
  return allRecords(ticket).filter(({ kind, afresh }) => kind === 'result' || afresh).length;
}
