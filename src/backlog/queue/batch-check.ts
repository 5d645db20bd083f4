import { isDeepStrictEqual } from 'node:util';
import { timeoutSignal } from '../../protocol/abort';
import type { CheckFailure } from '../stages/request';
import type { MergeQueue, Offer, Seat } from './merge-queue';

export interface BatchCheck {
  queue: MergeQueue;
  /** Runs the check on a commit that holds these tickets. */
  run: (commit: string, tickets: string[]) => Promise<CheckFailure | undefined>;
  /** All of the configuration that decides what a pass means. */
  settings: unknown;
  /** How long to wait for the next ticket that is still being judged. */
  waitMs: number;
  signal: AbortSignal;
}

interface Member {
  seat: Seat;
  commit: string;
  tree: string;
}

/** A seat behind the first, whose work the check has passed together with the first's. */
export interface Follower extends Member {
  offer: Offer;
}

export interface BatchResult {
  /** Of the first seat's own merge. */
  failure?: CheckFailure;
  /** The pass is of the last of these, so the first may merge only together with all of them. */
  followers: Follower[];
}

/**
 * Checks the first seat's merge, together with those that are ready behind it. A failure is narrowed down by halves,
 * and counts only against a ticket whose own merge fails.
 */
export async function checkInBatch(check: BatchCheck, own: Member): Promise<BatchResult> {
  const { queue, settings } = check;
  const verdictOn = ({ seat: { verdict }, tree }: Member) =>
    verdict?.tree === tree && isDeepStrictEqual(verdict.settings, settings) ? verdict : undefined;
  let hasGathered = false;
  for (;;) {
    const followers = await followersOf(queue, own);
    const batch = [own, ...followers];
    const known = batch.findIndex(verdictOn);
    const verdict = batch[known] && verdictOn(batch[known]);
    if (verdict && (!verdict.failure || known === 0)) {
      // If the gate starts over, so does the check.
      own.seat.verdict = undefined;
      return { failure: verdict.failure, followers: followers.slice(0, known) };
    }
    if (!verdict && !hasGathered) {
      await gather(check, own.seat);
      hasGathered = true;
      continue;
    }
    await checkLast(check, verdict ? batch.slice(0, Math.ceil(known / 2)) : batch);
  }
}

/** Waits for the seats behind, as long as each comes in time. */
async function gather({ queue, waitMs, signal }: BatchCheck, first: Seat): Promise<void> {
  const missing = () => queue.behind(first).filter(({ ready, isApart }) => !ready && !isApart);
  // One that comes later waits for the next batch, so that a steady stream cannot put the check off for ever.
  for (const seat of missing()) {
    const timeout = AbortSignal.any([signal, timeoutSignal(waitMs)]);
    await queue.until(() => !missing().includes(seat), timeout).catch(() => signal.throwIfAborted());
    if (timeout.aborted) return;
  }
}

/** The seats behind the first that have passed QA and review on the files that their merges will give. */
async function followersOf(queue: MergeQueue, own: Member): Promise<Follower[]> {
  const behind = queue.behind(own.seat).filter(({ isApart }) => !isApart);
  const end = behind.findIndex(({ ready }) => !ready);
  const ready = end < 0 ? behind : behind.slice(0, end);
  const layers = await queue.layers(own.commit, ready);
  const followers: Follower[] = [];
  for (const seat of ready) {
    const layer = layers.get(seat);
    if (!seat.ready) break;
    if (!layer || layer.tree !== seat.tree) {
      queue.recall([seat, ...queue.behind(seat)]);
      break;
    }
    followers.push({ seat, offer: seat.ready, ...layer });
  }
  return followers;
}

async function checkLast({ run, settings }: BatchCheck, batch: Member[]): Promise<void> {
  const last = batch.at(-1);
  if (!last) return;
  const tickets = batch.map(({ seat }) => seat.ticket);
  const failure = await run(last.commit, tickets);
  last.seat.verdict = { tree: last.tree, settings, failure };
}
