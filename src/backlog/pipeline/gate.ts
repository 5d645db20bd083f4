import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../protocol/errors';
import { headOf, publish, requireBlockersMerged } from '../git/branch';
import type { BuildContext } from '../git/context';
import type { Merged, PullRequest } from '../git/pull-requests';
import { advanceBase, findMerge, followRemote } from '../git/shared-branch';
import type { BacklogSession } from '../session/session';
import { joinSections } from '../stages/brief';
import { runCheck, type CheckFailure } from '../stages/check';
import { weakenedTests } from '../stages/test-changes';
import { passesOf } from '../tickets/chain';
import { nextStep } from '../tickets/next-step';
import { wait } from '../trackers/retry';
import { changeSincePasses, prepareCandidate, reject, type Candidate, type Subject } from './candidate';

const MERGE = 'Merge';
const MERGE_ATTEMPTS = 4;
const LONGEST_OUTPUT = 8000;
/** GitHub takes a moment to work out whether a pull request can be merged. */
const NOT_YET = /not mergeable|modified/i;

/** `changed` means that something moved under the gate, which then wrote nothing and must start over. */
export type GateResult = 'merged' | 'sent back' | 'changed' | 'unapproved';

/** Checks and merges work that QA and review have passed. */
export async function passGate(context: BuildContext, subject: Subject): Promise<GateResult> {
  const { session, repository, pulls } = context;
  const { chain } = subject;
  if (await recordEarlierMerge(context, subject)) return 'merged';
  await requireBlockersMerged(context, subject.board, chain);
  const candidate = await prepareCandidate(context, subject);
  if (!candidate) return 'sent back';
  const { base, head, tree } = candidate;
  const settings = checkSettings(session);
  const isUnchanged = () => isStillAsJudged(context, subject, candidate, settings);
  if (!session.isAutopilot) {
    if (!(await isApproved(context, subject, candidate))) return 'unapproved';
    if (!(await isUnchanged())) return 'changed';
  }

  const message = `Merge ${chain.owner.id}: ${chain.owner.title}\n`;
  const commit = await repository.git(['commit-tree', '--no-gpg-sign', tree, '-p', base, '-p', head], {
    input: message,
  });
  const failure = await runCheck(context, commit);
  await session.ensureLease();
  if (!(await isUnchanged())) return 'changed';
  if (failure) return rejectFor(session, subject, head, failure);

  const pull = await publish(context, chain, head);
  for (let attempt = 1; ; attempt++) {
    if (repository.remoteUrl && !(await isUnchanged())) return 'changed';
    try {
      const merged = await merge(context, pull, chain.branch, candidate, commit);
      await recordMerge(context, subject, head, merged, tree);
      return 'merged';
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if ((await repository.base()) !== base || (await headOf(context, chain)) !== head) return 'changed';
      if (!pulls || !NOT_YET.test(error.message) || attempt >= MERGE_ATTEMPTS) throw error;
      await wait(attempt * 2000, session.signal);
    }
  }
}

/** The last look before a verdict or a merge. What changes most easily is read last. */
async function isStillAsJudged(
  context: BuildContext,
  { ticket: { id }, chain, board: before }: Subject,
  { base, head, tree }: Candidate,
  settings: unknown,
): Promise<boolean> {
  const { session, repository } = context;
  if ((await repository.base()) !== base || (await repository.head(chain.branch)) !== head) return false;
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
  return [config.check, config.check_minutes, host.project().config.worktree];
}

async function merge(
  context: BuildContext,
  pull: PullRequest | undefined,
  branch: string,
  { base, head }: Candidate,
  commit: string,
): Promise<Merged> {
  if (context.pulls && pull) return context.pulls.merge(pull, branch, head);
  await advanceBase(context, base, commit);
  return { commit };
}

/** A kill can come between the merge and its record, and a person can merge the judged branch themselves. */
async function recordEarlierMerge(context: BuildContext, subject: Subject): Promise<boolean> {
  const head = await headOf(context, subject.chain);
  const tree = await context.repository.treeOf(head);
  const isJudged = passesOf(subject.chain).every(({ record }) => record.commit === head || record.basis?.tree === tree);
  const merged = isJudged && (await findMerge(context, subject.chain.branch, head));
  if (merged) await recordMerge(context, subject, head, merged, tree);
  return Boolean(merged);
}

async function recordMerge(
  context: BuildContext,
  { ticket, chain }: Subject,
  head: string,
  { commit, pull }: Merged,
  tree: string,
): Promise<void> {
  const { session, repository } = context;
  const into = session.config.branch;
  // The merge is recorded even when the remote has stopped answering.
  await followRemote(context).catch(() => undefined);
  const arrived = commit && (await repository.ask(['rev-parse', `${commit}^{tree}`]));
  const text = joinSections(
    `MERGED: ${chain.branch} at ${head.slice(0, 10)} into ${into}${pull ? `, through ${pull}` : ''}`,
    arrived &&
      arrived !== tree &&
      `${into} had moved on by then, so the result has changes that were not judged with it.`,
  );
  await session.store.record(ticket.id, text, { kind: 'merged', commit: head, merge: commit, pull });
}

async function rejectFor(session: BacklogSession, subject: Subject, head: string, failure: CheckFailure) {
  const output = failure.output.trim().slice(-LONGEST_OUTPUT).toWellFormed().replace(/^/gm, '    ');
  const reason = `${failure.summary}, with ${subject.chain.branch} merged into ${session.config.branch}.\n\n${output}`;
  await reject(session, subject, head, reason);
  return 'sent back' as const;
}

async function isApproved(
  { session, repository }: BuildContext,
  { ticket, chain }: Subject,
  { base, head }: Candidate,
): Promise<boolean> {
  const { person, config, signal, host } = session;
  if (!person) return false;
  const unaccepted =
    host.project().unaccepted.length > 0 ? " This folder's own settings count once you accept them." : '';
  const detail = joinSections(
    `QA and review passed ${chain.branch} at ${head.slice(0, 10)}.`,
    config.check
      ? `It is merged only if \`${config.check}\` passes on the result.`
      : `No check is set (backlog.check).${unaccepted}`,
    ...weakenedTests(await repository.diff(base, head), config.check),
  );
  const text = `Merge ${chain.owner.id}, "${chain.owner.title}", into ${config.branch}?`;
  return (await person.choose({ ticket: ticket.id, text, detail, options: [MERGE] }, signal)) === MERGE;
}
