import type { AgentRole } from '../../definitions/config/backlog-config';
import { joinSections } from '../../protocol/text';
import { formatCost } from '../../protocol/usage';
import type { StageResult } from '../../tools/submit-result';
import { headOf, publish, requireBlockersMerged, setAsideAbandoned } from '../git/branch';
import type { Seat } from '../queue/merge-queue';
import type { BacklogSession } from '../session/session';
import type { AgentReport } from '../stages/request';
import type { Board } from '../tickets/board';
import { chainOf, hasGate, type Chain } from '../tickets/chain';
import { describeCopies, describeProposal, reportCopies, withoutCopies } from '../tickets/proposals';
import {
  blockFacts,
  costFacts,
  descriptionDigest,
  hasCost,
  resultHeading,
  summarize,
  wasStarted,
  type Facts,
} from '../tickets/records';
import { builds, verifies } from '../tickets/roles';
import { isInQueue, type Ticket } from '../tickets/ticket';
import { basisOf, prepareBehind, prepareCandidate, seatBehind, tipsOf } from './candidate';
import type { StepContext } from './context';
import { findRunToResume, forgetRun } from './leftovers';
import { requestFor, type TicketStage } from './stage-request';

const ASSUMPTION_LABEL = 'swarm:assumption';

/** Runs one stage of a ticket and records how it ended. `changed` follows a wait in which nothing was written. */
export async function takeStage(
  context: StepContext,
  board: Board,
  ticket: Ticket,
  role: AgentRole,
): Promise<'changed' | undefined> {
  const { session, repository, stages } = context;
  const chain = chainOf(board, ticket);
  const isJudging = chain !== undefined && verifies(role);
  if (chain?.owner === ticket && !isJudging) {
    await requireBlockersMerged(context, board, chain);
    if (!wasStarted(ticket)) await claimBranch(context, chain, role);
  }
  const commits = isJudging ? await commitsToJudge(context, board, ticket, chain) : { base: await repository.base() };
  if (!commits || commits === 'changed') return commits;
  const basis = isJudging && 'tree' in commits ? basisOf(session, board, ticket, role, commits.tree) : undefined;
  const seat = isJudging ? context.queue.seatOf(chain.branch) : undefined;
  const head = seat?.head;
  const stage = { board, ticket, role, chain, ...commits };
  // Before the leftovers are looked at, so that a killed stage stays for a session that can run it.
  stages.requireRoom();
  const request = await requestFor(session, stage);
  const resume = await findRunToResume(context, board, request);
  if (resume) session.watcher.say(`${ticket.id} ${role}: resuming run ${resume}.`);
  const { report, halt } = await stages.runAgent({ ...request, resume });
  const discard = async (reason = report.failure) => {
    await recordStop(session, stage, report, reason);
    await forgetRun(repository, report.run);
  };
  if (halt) {
    await discard().catch(() => undefined);
    throw halt;
  }
  const isRejected = report.result !== undefined && report.result.verdict !== 'pass';
  const culprit = seat && isRejected && (await blameAhead(context, ticket, seat));
  if (culprit) {
    await discard(`Its verdict was given with the work of ${culprit}, which has dropped out, so it runs again.`);
    return 'changed';
  }
  const queue = seat && { since: seat.since, ahead: (seat.below ?? []).map((other) => other.ticket) };
  // A verdict names the branch's own head, though it may be given on a trial merge.
  await publishAndRecord(context, stage, { ...report, commit: head ?? report.commit }, { basis, queue });
  await forgetRun(repository, report.run);
  return undefined;
}

/** A rejection may be due to a ticket ahead, so it counts only once those have merged. Returns one that has not. */
async function blameAhead({ queue, session, show }: StepContext, { id }: Ticket, seat: Seat) {
  const open = seat.below?.filter(({ isMerged }) => !isMerged) ?? [];
  if (open.length === 0) return undefined;
  queue.leave(seat);
  show(id, `was rejected, which counts once ${open.map(({ ticket }) => ticket).join(', ')} has merged`);
  return (await queue.firstToDropOut(open, session.signal))?.ticket;
}

async function publishAndRecord(
  context: StepContext,
  stage: TicketStage,
  report: AgentReport,
  judged: Pick<Facts, 'basis' | 'queue'>,
) {
  const { session } = context;
  const { ticket, role, chain } = stage;
  await session.ensureLease();
  const now = await session.store.get(ticket.id);
  // The ticket was deleted during the stage, and another has its ID.
  if (wasStarted(ticket) && !wasStarted(now)) return;
  const isBuilt = builds(role) && report.result?.verdict === 'pass' && isInQueue(now);
  const unmerged = isBuilt && chain && !hasGate(chain);
  const remarks = [
    report.remark,
    unmerged && `No role:gate ticket follows ${chain.owner.id}, so Swarm will not merge ${chain.branch}.`,
  ];
  let pull: string | undefined;
  try {
    if (isBuilt && chain && report.commit) pull = (await publish(context, chain, report.commit))?.url;
  } finally {
    // The result is paid for, whatever became of the push. That is made up before the ticket is done.
    await recordResult(session, stage, { ...report, remark: joinSections(remarks) }, { ...judged, pull });
  }
}

/** A chain that will not be merged is judged as it is. */
async function commitsToJudge(context: StepContext, board: Board, ticket: Ticket, chain: Chain) {
  const seat = seatBehind(context, chain);
  if (seat) return prepareBehind(context, { board, ticket, chain }, seat, await headOf(context.repository, chain));
  const tips = await tipsOf(context.repository, chain);
  if (hasGate(chain)) return prepareCandidate(context, { board, ticket, chain }, tips);
  return { ...tips, tree: await context.repository.treeOf(tips.head) };
}

/** A ticket is on record before it has a commit, so that a later one with the same ID can be told from it. */
async function claimBranch(
  { session, repository }: Pick<StepContext, 'session' | 'repository'>,
  chain: Chain,
  role: AgentRole,
): Promise<void> {
  const { store, watcher } = session;
  const { owner, branch } = chain;
  const renamed = await setAsideAbandoned(repository, chain);
  if (renamed) watcher.say(`${branch} held the work of an earlier ticket ${owner.id}. It is now ${renamed}.`);
  if (builds(role)) await store.record(owner.id, `Swarm is building this on ${branch}.`, { kind: 'started' });
}

/** Records a stage that was cut short, so that the ticket's cost includes it. */
async function recordStop(
  session: Pick<BacklogSession, 'ensureLease' | 'store'>,
  { ticket, role }: TicketStage,
  report: AgentReport,
  reason: string | undefined,
) {
  const { run, usage, commit } = report;
  if (!hasCost(usage)) return;
  await session.ensureLease();
  const text = `The ${role} stage was cut short, at a cost of ${formatCost(usage)}. ${reason}`;
  await session.store.record(ticket.id, text, { kind: 'stopped', role, run, commit, ...costFacts(usage) });
}

async function recordResult(
  { store, watcher }: Pick<BacklogSession, 'store' | 'watcher'>,
  { board, ticket, role, chain }: TicketStage,
  report: AgentReport,
  { basis, queue, pull }: Pick<Facts, 'basis' | 'queue' | 'pull'>,
): Promise<void> {
  const { run, usage, commit, remark } = report;
  const blank = { findings: [], assumptions: [], tickets: [] };
  const result: StageResult = report.result ?? { ...blank, verdict: 'blocked', summary: report.failure };
  const { verdict, summary, findings, assumptions } = result;
  const proposed = role === 'planning' && verdict === 'pass' ? result.tickets : [];
  const tickets = withoutCopies(proposed, board);
  // Only a rejection of a branch leads to a fix. Any other failure needs a person.
  const blocks = verdict === 'blocked' || (verdict === 'fail' && !(verifies(role) && chain));

  const text = joinSections([
    resultHeading(role, verdict),
    summary,
    listed('Findings', findings),
    listed('Assumptions', assumptions),
    listed('Proposed tickets', tickets.map(describeProposal)),
    listed('Left out', describeCopies(proposed, board)),
    remark,
    `**Receipt** of run ${run}${commit ? `, at ${commit.slice(0, 10)} on ${chain?.branch}` : ''}${pull ? `, ${pull}` : ''}`,
    report.receipt,
  ]);
  const facts: Omit<Facts, 'key'> = {
    ...{ kind: 'result', role, verdict, revision: chain?.revision ?? 0, commit, pull, run, basis, queue },
    read: descriptionDigest(ticket),
    summary: summarize(summary),
    ...costFacts(usage),
    ...(assumptions.length > 0 && { assumptions }),
    ...(tickets.length > 0 && { tickets }),
    ...(blocks && blockFacts(ticket, summary)),
  };
  if (assumptions.length > 0) await store.ask((tracker) => tracker.addLabel(ticket.id, ASSUMPTION_LABEL));
  await store.record(ticket.id, text, facts);
  if (blocks) await store.move(ticket.id, 'blocked');
  watcher.say(`${ticket.id} ${role}: ${verdict}${remark ? `. ${remark}` : ''}`);
  reportCopies(watcher, proposed, board);
}

function listed(heading: string, items: string[]): string | undefined {
  return items.length > 0 ? `**${heading}**\n\n${items.map((item) => `- ${item}`).join('\n')}` : undefined;
}
