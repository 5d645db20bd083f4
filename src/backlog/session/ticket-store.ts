import pLimit from 'p-limit';
import * as z from 'zod';
import { Refusal } from '../../protocol/errors';
import { Proposal } from '../../tools/submit-result';
import { SetupProblem } from '../core/setup-problem';
import { Board } from '../tickets/board';
import {
  blockFacts,
  blockOf,
  dataIn,
  keyOf,
  newKey,
  recordIn,
  shortDigest,
  withData,
  withKey,
  type Facts,
} from '../tickets/records';
import { isInQueue, sameName, type Ticket, type TicketState } from '../tickets/ticket';
import type { Retry } from '../trackers/retry';
import type { Note, Tracker } from '../trackers/tracker';

const Batch = z.object({ kind: z.literal('batch'), key: z.string(), tickets: z.array(Proposal) });

/** The tracker, with retries. Each write happens once, through outages and crashes. */
export class TicketStore {
  /** Nobody reads the board while it has tickets that still lack their blockers. */
  private readonly alone = pLimit(1);

  constructor(
    readonly tracker: Tracker,
    private readonly withRetry: Retry,
  ) {}

  read(): Promise<Board> {
    return this.alone(() => this.list());
  }

  get(id: string): Promise<Ticket> {
    return this.ask((tracker) => tracker.get(id));
  }

  /** Makes a call that can be repeated without harm. */
  ask<Output>(call: (tracker: Tracker) => Promise<Output>): Promise<Output> {
    return this.withRetry(() => call(this.tracker));
  }

  async record(id: string, text: string, facts: Omit<Facts, 'key'>): Promise<void> {
    const key = newKey();
    await this.withRetry(async (isRetry) => {
      const comments = isRetry ? (await this.tracker.get(id)).comments : [];
      if (!comments.some((comment) => recordIn(comment)?.key === key))
        await this.tracker.comment(id, withData(text, { key, ...facts }));
    });
  }

  /** Takes a ticket out of the queue until someone else changes it, unless a person has taken it out already. */
  async block(ticket: Ticket, cause: string, reason: string): Promise<void> {
    if (!isInQueue(await this.get(ticket.id))) return;
    const [facts, earlier] = [blockFacts(ticket, reason), blockOf(ticket)];
    if (!earlier || earlier.hold !== facts.hold || earlier.cause !== cause) {
      // After a crash, a blocked ticket that is `todo` would look as if a person had put it back.
      if (ticket.state === 'todo' && cause !== 'label') await this.move(ticket.id, 'doing');
      const advice = 'Edit this ticket, comment on it or move it back to the queue, and Swarm takes it up again.';
      await this.record(ticket.id, `BLOCKED:\n\n${reason}\n\n${advice}`, { kind: 'blocked', cause, ...facts });
    }
    await this.move(ticket.id, 'blocked');
  }

  /** Sets the state, unless a person has closed or parked the ticket since Swarm last read it. */
  async move(id: string, state: TicketState): Promise<void> {
    if (isInQueue(await this.get(id))) await this.ask((tracker) => tracker.setState(id, state));
  }

  async notes<Data>(schema: z.ZodType<Data>): Promise<{ note: Note; data: Data }[]> {
    return (await this.ask((tracker) => tracker.notes())).flatMap((note) => {
      const data = note.trust === 'stranger' ? undefined : dataIn(note.body, schema);
      return data ? { note, data } : [];
    });
  }

  /** Returns the note as the tracker has it. */
  addNote(text: string, data: { kind: string; key: string }): Promise<Note> {
    const own = z.object({ kind: z.literal(data.kind), key: z.literal(data.key) });
    const find = async () => (await this.tracker.notes()).find((note) => dataIn(note.body, own));
    return this.withRetry(async (isRetry) => {
      if (!isRetry || !(await find())) await this.tracker.addNote(withData(text, data));
      const note = await find();
      if (note?.trust === 'trusted') return note;
      if (!note) throw new Refusal(`${this.tracker.name} did not keep a comment as it was written.`);
      await this.tracker.removeNote(note.id);
      throw new SetupProblem(
        'configuration',
        `Swarm writes as ${note.author}. Add that account to backlog.trusted_authors.`,
      );
    });
  }

  /** Creates those of the tickets that `key` has not yet produced, and returns the IDs of all. */
  create(key: string, tickets: Proposal[]): Promise<string[]> {
    return this.alone(async () => {
      const batch = { kind: 'batch', key, tickets };
      const note = await this.addNote('Swarm is creating tickets.', batch);
      return this.finish(note, key, tickets);
    });
  }

  /** Completes what a killed orchestrator was creating. */
  async finishCreating(): Promise<void> {
    for (const { note, data } of await this.notes(Batch)) {
      if (note.trust === 'trusted') await this.alone(() => this.finish(note, data.key, data.tickets));
    }
  }

  private async finish(note: Note, key: string, tickets: Proposal[]): Promise<string[]> {
    let board = await this.list();
    const ids: string[] = [];
    for (const { title, body, role } of tickets) {
      const own = `${key}-${shortDigest(title)}`;
      const id = await this.withRetry(async (isRetry) => {
        if (isRetry) board = new Board(await this.tracker.list());
        const made = board.tickets.find((ticket) => keyOf(ticket) === own);
        return made?.id ?? this.tracker.create({ title, body: withKey(body, own), labels: [`role:${role}`] });
      });
      ids.push(id);
    }
    for (const [index, id] of ids.entries()) {
      for (const name of tickets[index]?.blocked_by ?? []) {
        const blocker = ids[tickets.findIndex(({ title }) => sameName(title, name))] ?? board.find(name)?.id;
        if (blocker) await this.ask((tracker) => tracker.addBlocker(id, blocker));
      }
    }
    await this.ask((tracker) => tracker.removeNote(note.id));
    return ids;
  }

  private async list(): Promise<Board> {
    return new Board(await this.ask((tracker) => tracker.list()));
  }
}
