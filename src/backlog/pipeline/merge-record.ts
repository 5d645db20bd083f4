import * as z from 'zod';
import { joinSections } from '../../protocol/text';
import type { Merged } from '../git/pull-requests';
import { followRemote } from '../git/shared-branch';
import type { Board } from '../tickets/board';
import { chainOf } from '../tickets/chain';
import { newKey, recordsOf, summarize } from '../tickets/records';
import type { Ticket } from '../tickets/ticket';
import type { StepContext } from './context';

const Merging = z.object({
  kind: z.literal('merging'),
  ticket: z.string(),
  branch: z.string(),
  head: z.string(),
  tree: z.string(),
});
export type Merging = Omit<z.infer<typeof Merging>, 'kind'>;

/**
 * A tracker that follows pull requests closes the ticket at the merge, and a closed ticket takes no further step. So a
 * note stands from before the merge until it is delivered. Returns the function that removes it.
 */
export async function announceMerge(
  { session, pulls }: Pick<StepContext, 'session' | 'pulls'>,
  merging: Merging,
): Promise<() => Promise<void>> {
  const data = { kind: 'merging', key: newKey(), ...merging };
  const note = pulls && (await session.store.addNote(`Swarm is merging ${merging.ticket}.`, data));
  return async () => note && session.store.ask((tracker) => tracker.removeNote(note.id));
}

/** Records and delivers the merges that a killed Swarm made. Call it with the lease. */
export async function finishMerges(context: StepContext): Promise<void> {
  const { session, pulls } = context;
  const { store } = session;
  if (!pulls) return;
  for (const { note, data } of await store.notes(Merging)) {
    if (note.trust !== 'trusted') continue;
    const [board, merged] = [await store.read(), await pulls.mergedAs(data.branch, data.head)];
    if (merged && board.find(data.ticket)) {
      if (!mergeOf(await store.get(data.ticket))) await recordMerge(context, data, merged);
      await deliverMerge(context, board, data.ticket);
    }
    await store.ask((tracker) => tracker.removeNote(note.id));
  }
}

export async function recordMerge(
  { session, repository }: Pick<StepContext, 'session' | 'repository'>,
  { ticket, branch, head, tree }: Merging,
  { commit, pull }: Merged,
): Promise<void> {
  const into = session.config.branch;
  // The merge is recorded even when the remote has stopped answering.
  await followRemote(repository).catch(() => undefined);
  const arrived = commit && (await repository.ask(['rev-parse', `${commit}^{tree}`]));
  const merged = `${branch} at ${head.slice(0, 10)} into ${into}${pull ? `, through ${pull}` : ''}`;
  const warning =
    arrived &&
    arrived !== tree &&
    `${into} had moved on by then, so the result has changes that were not judged with it.`;
  const facts = { kind: 'merged', commit: head, merge: commit, pull, summary: summarize(warning || merged) } as const;
  await session.store.record(ticket, joinSections([`MERGED: ${merged}`, warning]), facts);
}

/** Delivers a ticket's recorded merge, whatever state the ticket is in by now. */
export async function deliverMerge(
  { session, deliveries }: Pick<StepContext, 'session' | 'deliveries'>,
  earlier: Board,
  id: string,
): Promise<void> {
  const ticket = await session.store.get(id);
  const board = earlier.with(ticket);
  const [chain, merge] = [chainOf(board, ticket), mergeOf(ticket)];
  if (chain && merge) await deliveries.deliver(board, chain, merge);
}

function mergeOf(ticket: Ticket) {
  return recordsOf(ticket).find(({ kind }) => kind === 'merged');
}
