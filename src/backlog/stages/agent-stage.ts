import type { AgentRole } from '../../definitions/config/backlog-config';
import { messageOf, Refusal } from '../../protocol/errors';
import type { StageResult } from '../../tools/submit-result';
import { digestOf } from '../../workspace/files/contents';
import { requireNotInUse } from '../git/branch';
import { commitMessage, planCatchUp } from '../git/catch-up';
import { Checkout } from '../git/checkout';
import { describeConflicts } from '../git/conflicts';
import type { BuildContext } from './agent-host';
import { findUnfinished, joinDiverged } from '../git/landing';
import { prepareForWork } from '../git/work';
import type { Board } from '../tickets/board';
import type { Chain } from '../tickets/chain';
import { checkProposals } from '../tickets/proposals';
import { agentFor, builds } from '../tickets/roles';
import type { Ticket } from '../trackers/tracker';
import { diffBrief, documentsBrief, doubts, joinSections, ticketBrief } from './brief';
import { checkWork, commitWork, describeWork, workIn } from './build-work';
import { readDocuments } from './documents';
import { takeLeftover, type Leftover } from '../pipeline/leftovers';
import { allRecords, countResults, writeNote, type Build } from './stage-note';
import { requireRoomToRun, runStage, type Assignment, type Outcome } from './agent-run';

export interface StageRequest {
  board: Board;
  ticket: Ticket;
  role: AgentRole;
  chain: Chain | undefined;
  base: string;
  /** The commit that QA or review is to judge. */
  head?: string;
}

/** A stage's outcome, with what the orchestrator saw of the branch. */
export type StageReport = Outcome & { commit?: string; remark?: string };

/** A stage's checkout, and how its run begins there. */
interface Start {
  checkout: Checkout;
  /** Sections of the task. */
  briefs?: (string | false | undefined)[];
  /** The run to go on with. */
  resume?: string;
  build?: Build;
}

/** Runs one role in a checkout of its own, or resumes it after a kill. It records no result in the tracker. */
export async function runTicketStage(context: BuildContext, request: StageRequest): Promise<StageReport> {
  const { board, ticket, role, chain } = request;
  // Before anything is set up, and so that a killed stage stays for a session that can run it.
  requireRoomToRun(context.session);
  const task = taskDigest(context, request);
  const leftover = await takeLeftover(context, board, { ticket: ticket.id, role, task });
  if (leftover) context.session.watcher.say(`${ticket.id} ${role}: resuming run ${leftover.note.run}.`);
  return builds(role) && chain ? build(context, request, chain, leftover) : examine(context, request, leftover);
}

/** A stage that changes nothing, in a checkout that is thrown away. */
async function examine(context: BuildContext, request: StageRequest, leftover?: Leftover): Promise<StageReport> {
  const { role, board, base, head } = request;
  const diff = head && diffBrief(context.session, await context.repository.diff(base, head));
  const checkout = leftover?.checkout ?? (await Checkout.create(context, { commit: head ?? base, base }));
  try {
    const trouble = role === 'qa' && !leftover ? await checkout.setUp() : undefined;
    const before = role === 'qa' ? await checkout.changedFiles() : [];
    const check = ({ tickets }: StageResult) => (role === 'planning' ? checkProposals(tickets, board) : undefined);
    const start = { checkout, briefs: [setUpBrief(trouble), diff], resume: leftover?.note.run };
    const outcome = await run(context, request, start, { check });
    const changed = role === 'qa' ? (await checkout.changedFiles()).filter((name) => !before.includes(name)) : [];
    const remark = `QA changed files in its checkout, and that was thrown away: ${changed.slice(0, 20).join(', ')}.`;
    return { ...outcome, commit: head, remark: changed.length > 0 ? remark : undefined };
  } finally {
    await checkout.remove();
  }
}

async function build(
  context: BuildContext,
  request: StageRequest,
  chain: Chain,
  leftover?: Leftover,
): Promise<StageReport> {
  const start = leftover?.note.build
    ? { checkout: leftover.checkout, build: leftover.note.build, resume: leftover.note.run }
    : await startBuild(context, request, chain);
  const { checkout, build } = start;
  let runId = start.resume;
  const told = new Set<string>();
  const check = async ({ verdict }: StageResult) => {
    if (verdict === 'pass') await checkWork(context, checkout, await workIn(context, checkout, build, runId), told);
  };
  const outcome = await run(context, request, start, { check, onOpen: (id) => (runId = id) }).catch(
    async (error: unknown) => {
      await (runId ? finishBuild(context, checkout, build, runId) : checkout.remove());
      throw error;
    },
  );
  const { head, obstacle, remarks } = await finishBuild(context, checkout, build, outcome.run);
  const isPass = outcome.result?.verdict === 'pass';
  const remark = [...(obstacle && !isPass ? [obstacle] : []), ...remarks].join('\n\n') || undefined;
  const isEmpty = isPass && head && !(await context.repository.diff(request.base, head));
  const failure = isEmpty ? `It reported a pass, but ${chain.branch} changes nothing.` : isPass && obstacle;
  return failure ? { ...outcome, result: undefined, failure, remark } : { ...outcome, commit: head, remark };
}

async function startBuild(context: BuildContext, { ticket, role, base }: StageRequest, chain: Chain) {
  const { repository, session } = context;
  const { branch, owner } = chain;
  await requireNotInUse(repository, branch);
  const ownerKey = (allRecords(owner)[0] ?? allRecords(await session.store.get(owner.id))[0])?.key ?? '';
  await joinDiverged(context, { branch, ownerKey, message: commitMessage(ticket.title, ticket.id, role) });
  const [local, earlier] = [await repository.local(branch), await repository.head(branch)];
  const head = !earlier || (await repository.contains(base, earlier)) ? base : earlier;
  await repository.move(branch, head, local);
  const unfinished = await findUnfinished(repository, { branch, ownerKey }, head);
  // The gate judged the merged tree, so that is the tree to fix.
  const isMerging = !unfinished && chain.rejection?.record.role === 'gate';
  const plan = isMerging ? await planCatchUp(repository, base, head) : undefined;

  const checkout = await Checkout.create(context, { commit: unfinished?.parents[0] ?? plan?.start ?? head, base });
  try {
    if (unfinished) await checkout.restore(unfinished);
    if (plan) await checkout.merge(plan.commit, plan.since);
    const { trouble, preparation } = await prepareForWork(context, checkout);
    const briefs = [
      (head !== base || unfinished !== undefined) &&
        'The branch already has work on it. Look at that first, and go on from it.',
      plan &&
        `${session.config.branch} has been merged into this checkout. In a conflict, it is "${plan.since ? 'ours' : 'theirs'}".`,
      describeConflicts(checkout.baseline.conflicts, repository.prefix),
      setUpBrief(trouble),
    ];
    const ownMessage = commitMessage(ticket.title, ticket.id, role, (plan ?? head === base) ? base : undefined);
    const { from = head, message = ownMessage, commit } = unfinished ?? {};
    const build: Build = { branch, from, message, owner: owner.id, ownerKey, unfinished: commit, preparation };
    return { checkout, briefs, build, resume: undefined };
  } catch (error) {
    await checkout.remove();
    throw error;
  }
}

/** Unfinished work is committed too, for the next attempt. The checkout stays unless its work is safe. */
async function finishBuild(context: BuildContext, checkout: Checkout, build: Build, run: string) {
  try {
    const work = await workIn(context, checkout, build, run);
    const landed = await commitWork(context, checkout, build, work);
    await checkout.remove();
    return { ...landed, remarks: describeWork(work) };
  } catch (error) {
    throw new Refusal(`The work could not be committed, and stays in ${checkout.root}. ${messageOf(error)}`);
  }
}

function run(
  context: BuildContext,
  request: StageRequest,
  { checkout, briefs = [], resume, build }: Start,
  { check, onOpen }: Pick<Assignment, 'check' | 'onOpen'>,
) {
  const { session, agentHost } = context;
  const { board, ticket, role } = request;
  const { folder, baseline } = checkout;
  const facts = {
    ...{ ticket: ticket.id, title: ticket.title, ticketKey: allRecords(ticket)[0]?.key, results: countResults(ticket) },
    ...{ role, task: taskDigest(context, request), startedAt: Date.now(), baseline, build },
  };
  return runStage(session, agentHost, {
    role,
    ticket: ticket.id,
    title: `${ticket.id} ${role}: ${ticket.title}`,
    task: joinSections(ticketBrief(session, board, ticket, role), documentsBrief(session, folder), ...briefs),
    workspace: folder,
    check,
    resume,
    onOpen(id) {
      onOpen?.(id);
      writeNote(checkout, { ...facts, run: id });
    },
  });
}

/** What a run was asked, by which agent and, unless it builds, of which commits. Who attends it makes no difference. */
function taskDigest({ session }: BuildContext, { board, ticket, role, base, head }: StageRequest): string {
  const { host, config } = session;
  const started: Ticket = { ...ticket, state: 'doing' };
  const brief = ticketBrief(session, board.with(started), started, role).replace(doubts(session), '');
  const documents = (['plan', 'rules'] as const).map((key) => readDocuments(host.folder, key, config[key]));
  const { name, prompt, model, tools } = agentFor(host.project(), role);
  const commits = builds(role) ? [] : [base, head];
  return digestOf(Buffer.from(JSON.stringify([brief, documents, name, prompt, model, tools, commits])));
}

function setUpBrief(trouble: string | undefined): string | undefined {
  return trouble && `# The checkout's set-up failed\n\n${trouble}`;
}
