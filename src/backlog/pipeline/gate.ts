import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import { headOf, publish, requireBlockersMerged } from '../git/branch';
import { droppedBase } from '../git/catch-up';
import { Withdrawn, type Merged } from '../git/pull-requests';
import type { Repository } from '../git/repository';
import { advanceBase, findMerge } from '../git/shared-branch';
import { checkInBatch, type BatchResult, type Follower } from '../queue/batch-check';
import type { Offer, Seat } from '../queue/merge-queue';
import { unacceptedCheckSettings } from '../session/check-problems';
import type { BacklogSession } from '../session/session';
import type { CheckFailure } from '../stages/request';
import { weakenedTests } from '../stages/test-changes';
import { passesOf } from '../tickets/chain';
import { nextStep } from '../tickets/next-step';
import { recordsOf } from '../tickets/records';
import { wait } from '../trackers/retry';
import {
  changeSincePasses,
  prepareBehind,
  prepareCandidate,
  reject,
  seatBehind,
  tipsOf,
  type Candidate,
  type Subject,
  type Tips,
} from './candidate';
import type { StepContext } from './context';
import { announceMerge, deliverMerge, recordMerge } from './merge-record';
import { awaitRequiredChecks } from './required-checks';

const MERGE = 'Merge';
const MERGE_ATTEMPTS = 4;
const LONGEST_OUTPUT = 8000;
const LEAST_BATCH_WAIT_MS = 2000;
/** GitHub takes a moment to work out whether a pull request can be merged. */
const NOT_YET = /not mergeable|modified/i;

/** `changed` means that something moved under the gate, which then wrote nothing and must start over. */
export type GateResult = 'merged' | 'sent back' | 'changed' | 'unapproved';

/** Checks, merges and delivers work that QA and review have passed. */
export async function passGate(context: StepContext, subject: Subject): Promise<GateResult> {
  const seat = context.queue.seatOf(subject.chain.branch);
  if (!seat) return 'changed';
  const isBehind = seatBehind(context, subject.chain) !== undefined;
  const tips = await tipsOf(context.repository, subject.chain);
  seat.isMerged = await recordEarlierMerge(context, subject, tips);
  if (seat.isMerged) return 'merged';
  await requireBlockersMerged(context, subject.board, subject.chain);
  if (isBehind) return awaitBatch(context, subject, seat, tips);
  const result = await checkAndMerge(context, subject, seat, tips);
  seat.isMerged = result === 'merged';
  if (!seat.isMerged) seat.ready = undefined;
  return result;
}

/** Offers the work to the check of a ticket ahead, and waits to be first. */
async function awaitBatch(context: StepContext, subject: Subject, seat: Seat, tips: Tips): Promise<GateResult> {
  const { session, queue, show } = context;
  const candidate = await prepareBehind(context, subject, seat, tips.head);
  if (!candidate || candidate === 'changed') return candidate ?? 'sent back';
  const offer = offerOf(context, subject, { ...candidate, head: tips.head });
  show(subject.ticket.id, 'waits for the check and its turn to merge');
  await queue.rest(seat, { ready: offer }, session.signal);
  return 'changed';
}

function offerOf({ session, repository }: StepContext, subject: Subject, { head, tree }: Candidate): Offer {
  const { owner, branch } = subject.chain;
  const settings = checkSettings(session);
  return {
    head,
    message: `Merge ${owner.id}: ${owner.title}\n`,
    isStillWanted: async (base) =>
      (await repository.head(branch).catch(() => undefined)) === head &&
      !(await droppedBase(repository, base, head)) &&
      isWantedAsJudged(session, subject, tree, settings),
  };
}

function mergeCommit(repository: Repository, onto: string, { head, message }: Offer, tree: string): Promise<string> {
  return repository.git(['commit-tree', '--no-gpg-sign', tree, '-p', onto, '-p', head], { input: message });
}

async function check(
  { session, pulls, stages, queue }: StepContext,
  ticket: string,
  own: { seat: Seat; commit: string; tree: string },
  settings: unknown,
): Promise<BatchResult> {
  // Pull requests merge one by one, so the shared branch may stay at any of them.
  if (pulls) return { failure: await stages.runCheck(own.commit, ticket), followers: [] };
  const run = (commit: string, tickets: string[]) => {
    if (tickets.length > 1) session.watcher.say(`Checking ${tickets.join(', ')} as one batch.`);
    return stages.runCheck(commit, ticket);
  };
  // Waiting longer than a check takes would cost more than a second check.
  const waitMs = Math.max(LEAST_BATCH_WAIT_MS, stages.lastCheckMs);
  return checkInBatch({ queue, run, settings, waitMs, signal: session.signal }, own);
}

/** The batch's last merge, on top of the first's. Undefined when one of them was closed or changed meanwhile. */
async function mergeFollowers(
  { repository, queue }: StepContext,
  followers: Follower[],
  { base, commit }: { base: string; commit: string },
): Promise<string | undefined> {
  for (const { seat, offer, tree } of followers) {
    if (!(await offer.isStillWanted(base))) return void queue.recall([seat]);
    commit = await mergeCommit(repository, commit, offer, tree);
  }
  return commit;
}

async function checkAndMerge(context: StepContext, subject: Subject, seat: Seat, tips: Tips): Promise<GateResult> {
  const { session, repository, pulls, queue } = context;
  const { chain, ticket } = subject;
  const candidate = await prepareCandidate(context, subject, tips);
  if (!candidate) return 'sent back';
  const { base, head, tree } = candidate;
  const settings = checkSettings(session);
  const isUnchanged = () => isStillAsJudged(context, subject, candidate, settings);
  if (!session.isAutopilot) {
    if (!(await isApproved(context, subject, candidate))) return 'unapproved';
    if (!(await isUnchanged())) return 'changed';
  }

  // From here on, the next ticket may be judged on top of this one.
  const offer = offerOf(context, subject, candidate);
  await queue.rest(seat, { ready: offer }, session.signal);
  const commit = await mergeCommit(repository, base, offer, tree);
  const { failure, followers } = await check(context, ticket.id, { seat, commit, tree }, settings);
  await session.ensureLease();
  if (!(await isUnchanged())) return 'changed';
  if (failure?.isSetUp) await haltIfSetUpIsBroken(context, subject, base);
  if (failure) return rejectFor(session, subject, head, failure);

  const pull = await publish(context, chain, head);
  const startOver = async () => {
    // Starting over would replace a pull request that a person has withdrawn, and miss one that they have merged.
    const isMerged = pull && (await pulls?.follow(pull))?.isMerged;
    return isMerged && (await recordEarlierMerge(context, subject, await tipsOf(repository, chain)))
      ? 'merged'
      : 'changed';
  };
  if (pulls && pull) {
    const outcome = await awaitRequiredChecks(context, pulls, { ticket: ticket.id, pull, head, isUnchanged });
    await session.ensureLease();
    if (outcome === 'changed') return startOver();
    if (outcome) return (await isUnchanged()) ? rejectFor(session, subject, head, outcome) : startOver();
  }

  const tryToMerge = async (attempt: number): Promise<Merged | undefined> => {
    const tip = await mergeFollowers(context, followers, { base, commit });
    if (!tip || ((repository.remoteUrl || tip !== commit) && !(await isUnchanged()))) return undefined;
    try {
      if (pulls && pull) return await pulls.merge(pull, chain.branch, head);
      // In one move, as only the last merge was checked. Each follower then finds its own merge, and records it.
      await advanceBase(repository, { from: base, to: tip, isApproved: !session.isAutopilot });
      for (const follower of followers) follower.seat.isMerged = true;
      return { commit };
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof Withdrawn) throw error;
      if ((await repository.base()) !== base || (await headOf(repository, chain)) !== head) return undefined;
      if (!pulls || !NOT_YET.test(error.message) || attempt >= MERGE_ATTEMPTS) throw error;
      await wait(attempt * session.backoff(2), session.signal);
      return tryToMerge(attempt + 1);
    }
  };
  const merging = { ticket: ticket.id, branch: chain.branch, head, tree };
  const removeNote = await announceMerge(context, merging);
  const merged = await tryToMerge(1).catch(async (error: unknown) => {
    // After any other failure, the merge may have been made.
    if (error instanceof Refusal) await removeNote();
    throw error;
  });
  if (merged) {
    await recordMerge(context, merging, merged);
    await deliverMerge(context, subject.board, ticket.id);
  }
  await removeNote();
  return merged ? 'merged' : startOver();
}

/** The last look before a verdict or a merge. What changes most easily is read last. */
async function isStillAsJudged(
  { session, repository }: Pick<StepContext, 'session' | 'repository'>,
  subject: Subject,
  { base, head, tree }: Candidate,
  settings: unknown,
): Promise<boolean> {
  if ((await repository.base()) !== base || (await repository.head(subject.chain.branch)) !== head) return false;
  return isWantedAsJudged(session, subject, tree, settings);
}

async function isWantedAsJudged(
  session: BacklogSession,
  { ticket: { id }, chain, board: before }: Subject,
  tree: string,
  settings: unknown,
): Promise<boolean> {
  const listed = await session.store.read();
  if (!listed.find(id)) return false;
  const ticket = await session.store.get(id);
  const board = listed.with(ticket);
  session.reloadConfig();
  session.signal.throwIfAborted();
  const step = nextStep(board, ticket, true);
  return (
    (ticket.state === 'doing' || ticket.state === 'todo') &&
    step.kind === 'gate' &&
    step.chain.branch === chain.branch &&
    isDeepStrictEqual(board.get(chain.owner.id).blockedBy, before.get(chain.owner.id).blockedBy) &&
    !changeSincePasses(session, { board, ticket, chain: step.chain }, tree) &&
    isDeepStrictEqual(checkSettings(session), settings)
  );
}

/** All of the configuration that decides what a pass of the check means. */
function checkSettings({ config, host }: BacklogSession): unknown {
  const project = host.project();
  return [config.check, config.check_minutes, project.config.worktree, unacceptedCheckSettings(project)];
}

/**
 * The first of a batch merges the others, a kill can come between a merge and its record, and a person can merge the
 * judged branch themselves.
 */
async function recordEarlierMerge(
  context: StepContext,
  { board, ticket, chain }: Subject,
  tips: Tips,
): Promise<boolean> {
  const { head } = tips;
  const merged = await findMerge(context, chain.branch, tips);
  if (!merged) return false;
  const own = await context.repository.treeOf(head);
  const trees = [own, merged.commit && (await context.repository.ask(['rev-parse', `${merged.commit}^{tree}`]))];
  const passes = passesOf(chain).map(({ record }) => record);
  if (!passes.every(({ commit, basis }) => commit === head || (basis && trees.includes(basis.tree)))) return false;
  const tree = passes.at(-1)?.basis?.tree ?? own;
  await recordMerge(context, { ticket: ticket.id, branch: chain.branch, head, tree }, merged);
  await deliverMerge(context, board, ticket.id);
  return true;
}

/**
 * A set-up that fails without the ticket too, as when a registry is down, would have every ticket rejected and fixed
 * in vain. One fix is still tried, since a project's first ticket may be what the set-up waits for.
 */
async function haltIfSetUpIsBroken(
  { session, stages }: StepContext,
  { chain, ticket }: Subject,
  base: string,
): Promise<void> {
  if (!chain.tickets.flatMap(recordsOf).some(({ role, verdict }) => role === 'gate' && verdict === 'fail')) return;
  const failure = await stages.runCheck(base, ticket.id);
  if (!failure?.isSetUp) return;
  const problem = `worktree.setup fails on ${session.config.branch} itself, so nothing can be checked.`;
  throw session.halt(`${problem}\n${failure.output.slice(-1000)}`, 'failed');
}

async function rejectFor(
  session: Pick<BacklogSession, 'ensureLease' | 'store' | 'watcher' | 'config'>,
  subject: Subject,
  head: string,
  failure: CheckFailure,
) {
  const output = failure.output.trim().slice(-LONGEST_OUTPUT).toWellFormed().replace(/^/gm, '    ');
  const reason = `${failure.summary}, with ${subject.chain.branch} merged into ${session.config.branch}.\n\n${output}`;
  await reject(session, subject, head, reason);
  return 'sent back' as const;
}

async function isApproved(
  { session, repository }: Pick<StepContext, 'session' | 'repository'>,
  { ticket, chain }: Subject,
  { base, head }: Candidate,
): Promise<boolean> {
  const { person, config, signal, host } = session;
  if (!person) return false;
  const unaccepted = unacceptedCheckSettings(host.project()).join(' and ');
  const detail = joinSections([
    `QA and review passed ${chain.branch} at ${head.slice(0, 10)}.`,
    config.check
      ? `It is merged only if \`${config.check}\` passes on the result.`
      : 'No check is set (backlog.check).',
    unaccepted && `This folder's own ${unaccepted} is not used, since you have not accepted it.`,
    ...weakenedTests(await repository.diff(base, head), config.check),
  ]);
  const text = `Merge ${chain.owner.id}, "${chain.owner.title}", into ${config.branch}?`;
  return (await person.choose({ ticket: ticket.id, text, detail, options: [MERGE] }, signal)) === MERGE;
}
