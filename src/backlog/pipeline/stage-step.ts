import type { AgentRole } from '../../definitions/config/backlog-config';
import { formatCost, type Usage } from '../../protocol/usage';
import type { StageResult } from '../../tools/submit-result';
import { headOf, publish, requireBlockersMerged, setAsideAbandoned } from '../git/branch';
import type { BuildContext } from '../stages/agent-host';
import type { BacklogSession } from '../session/session';
import { joinSections } from '../stages/brief';
import { runTicketStage, type StageReport, type StageRequest } from '../stages/agent-stage';
import type { Board } from '../tickets/board';
import { chainOf, hasGate, type Chain } from '../tickets/chain';
import { describeCopies, describeProposal, reportCopies, withoutCopies } from '../tickets/proposals';
import { descriptionDigest, fingerprint, resultHeading, wasStarted, type Basis, type Facts } from '../tickets/records';
import { builds, verifies } from '../tickets/roles';
import { isInQueue, type Ticket } from '../trackers/tracker';
import { basisOf, prepareCandidate } from './candidate';

const ASSUMPTION_LABEL = 'swarm:assumption';

/** Runs one stage of a ticket and records how it ended. */
export async function takeStage(context: BuildContext, board: Board, ticket: Ticket, role: AgentRole): Promise<void> {
  const { session, repository } = context;
  const chain = chainOf(board, ticket);
  const isJudging = chain !== undefined && verifies(role);
  if (chain?.owner === ticket && !isJudging) {
    await requireBlockersMerged(context, board, chain);
    if (!wasStarted(ticket)) await claimBranch(context, chain, role);
  }
  const commits = isJudging ? await commitsToJudge(context, board, ticket, chain) : { base: await repository.base() };
  if (!commits) return;
  const basis = isJudging && 'tree' in commits ? basisOf(session, board, ticket, role, commits.tree) : undefined;
  const request = { board, ticket, role, chain, ...commits };
  const report = await runTicketStage(context, request);
  if (report.halt) {
    await recordStop(session, request, report).catch(() => undefined);
    throw report.halt;
  }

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
    await recordResult(session, request, { ...report, remark: joinSections(...remarks) }, { basis, pull });
  }
}

/** A chain that will not be merged is judged as it is. */
async function commitsToJudge(context: BuildContext, board: Board, ticket: Ticket, chain: Chain) {
  if (hasGate(chain)) return prepareCandidate(context, { board, ticket, chain });
  const [base, head] = [await context.repository.base(), await headOf(context, chain)];
  return { base, head, tree: await context.repository.treeOf(head) };
}

/** A ticket is on record before it has a commit, so that a later one with the same ID can be told from it. */
async function claimBranch(context: BuildContext, chain: Chain, role: AgentRole): Promise<void> {
  const { store, watcher } = context.session;
  const { owner, branch } = chain;
  const renamed = await setAsideAbandoned(context, chain);
  if (renamed) watcher.say(`${branch} held the work of an earlier ticket ${owner.id}. It is now ${renamed}.`);
  if (builds(role)) await store.record(owner.id, `Swarm is building this on ${branch}.`, { kind: 'started' });
}

/** So that the ticket's cost, whenever it is delivered, includes this stage. */
async function recordStop(session: BacklogSession, { ticket, role }: StageRequest, report: StageReport) {
  const { run, usage, commit } = report;
  if (usage.cost === 0 && usage.unpricedTokens === 0) return;
  await session.ensureLease();
  const text = `The ${role} stage was cut short, at a cost of ${formatCost(usage)}. ${report.failure}`;
  await session.store.record(ticket.id, text, { kind: 'stopped', role, run, commit, ...costFacts(usage) });
}

async function recordResult(
  { store, watcher }: BacklogSession,
  { board, ticket, role, chain }: StageRequest,
  report: StageReport,
  { basis, pull }: { basis?: Basis; pull?: string },
): Promise<void> {
  const { run, usage, commit, remark } = report;
  const blank = { findings: [], assumptions: [], tickets: [] };
  const result: StageResult = report.result ?? { ...blank, verdict: 'blocked', summary: report.failure };
  const { verdict, summary, findings, assumptions } = result;
  const proposed = role === 'planning' && verdict === 'pass' ? result.tickets : [];
  const tickets = withoutCopies(proposed, board);
  // Only a rejection of a branch leads to a fix. Any other failure needs a person.
  const blocks = verdict === 'blocked' || (verdict === 'fail' && !(verifies(role) && chain));

  const text = joinSections(
    resultHeading(role, verdict),
    summary,
    listed('Findings', findings),
    listed('Assumptions', assumptions),
    listed('Proposed tickets', tickets.map(describeProposal)),
    listed('Left out', describeCopies(proposed, board)),
    remark,
    `**Receipt** of run ${run}${commit ? `, at ${commit.slice(0, 10)} on ${chain?.branch}` : ''}${pull ? `, ${pull}` : ''}`,
    report.receipt,
  );
  const facts: Omit<Facts, 'key'> = {
    ...{ kind: 'result', role, verdict, revision: chain?.revision ?? 0, commit, pull, run, basis },
    read: descriptionDigest(ticket),
    ...costFacts(usage),
    ...(assumptions.length > 0 && { assumptions }),
    ...(tickets.length > 0 && { tickets }),
    ...(blocks && { hold: fingerprint(ticket) }),
  };
  if (assumptions.length > 0) await store.ask((tracker) => tracker.addLabel(ticket.id, ASSUMPTION_LABEL));
  await store.record(ticket.id, text, facts);
  if (blocks) await store.move(ticket.id, 'blocked');
  watcher.say(`${ticket.id} ${role}: ${verdict}${remark ? `. ${remark}` : ''}`);
  reportCopies(watcher, proposed, board);
}

function costFacts({ cost, unpricedTokens, isUpperBound }: Usage) {
  return { cost, ...(unpricedTokens > 0 && { unpricedTokens }), ...(isUpperBound && { isUpperBound }) };
}

function listed(heading: string, items: string[]): string | undefined {
  return items.length > 0 ? `**${heading}**\n\n${items.map((item) => `- ${item}`).join('\n')}` : undefined;
}
