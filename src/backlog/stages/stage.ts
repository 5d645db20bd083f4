import type { AgentRole } from '../../definitions/backlog-config';
import { Refusal } from '../../protocol/errors';
import type { StageResult } from '../../tools/submit-result';
import type { Board } from '../tickets/board';
import { diffBrief, documentsBrief, joinSections, ticketBrief } from './brief';
import { Checkout } from '../git/checkout';
import { headOf, publish, requireBlockersMerged } from '../git/branch';
import { checkProposals, describeProposal, withoutCopies } from '../tickets/proposals';
import { fingerprint, resultHeading, type Facts } from '../tickets/records';
import { builds, roleOf, verifies } from '../tickets/roles';
import type { BuildContext } from '../git/context';
import { runStage, type Assignment, type Outcome } from './stage-run';
import type { Ticket } from '../trackers/tracker';
import { chainOf, type Chain } from '../tickets/chain';

const ASSUMPTION_LABEL = 'swarm:assumption';

interface Job {
  context: BuildContext;
  board: Board;
  ticket: Ticket;
  role: AgentRole;
}

/** A stage's outcome, with what the orchestrator saw of the branch. */
type Played = Outcome & { commit?: string; pull?: string; remark?: string };

/** Runs one stage of a ticket and records how it ended. */
export async function playStage(job: Job): Promise<void> {
  const chain = chainOf(job.board, job.ticket);
  if (chain?.owner === job.ticket && !verifies(job.role)) await requireBlockersMerged(job.context, job.board, chain);
  const played = builds(job.role) && chain ? await build(job, chain) : await examine(job, chain);
  await job.context.session.ensureLease();
  await recordOutcome(job, chain, played);
}

/** A stage that changes nothing, in a checkout that is thrown away. */
async function examine(job: Job, chain: Chain | undefined): Promise<Played> {
  const { context, role, board } = job;
  const base = await context.repository.base();
  const head = verifies(role) && chain ? await headOf(context, chain) : undefined;
  const diff = head && diffBrief(context.session, await context.repository.diff(base, head));
  return Checkout.use(context, { commit: head ?? base }, async (checkout) => {
    const trouble = role === 'qa' ? await checkout.setUp() : undefined;
    const before = role === 'qa' ? await checkout.changedFiles() : [];
    const check = ({ tickets }: StageResult) => (role === 'planning' ? checkProposals(tickets, board) : undefined);
    const outcome = await run(job, checkout, [setUpBrief(trouble), diff], check);
    const changed = role === 'qa' ? (await checkout.changedFiles()).filter((name) => !before.includes(name)) : [];
    const remark = `QA changed files in its checkout, and that was thrown away: ${changed.slice(0, 20).join(', ')}.`;
    return { ...outcome, commit: head, remark: changed.length > 0 ? remark : undefined };
  });
}

async function build(job: Job, chain: Chain): Promise<Played> {
  const { context, ticket, role } = job;
  const { repository, session } = context;
  const { branch } = chain;
  const taken = await repository.checkoutOf(branch);
  if (taken) throw new Refusal(`${branch} is checked out in ${taken}. Switch that to another branch.`);
  const [base, head] = [await repository.base(), await repository.head(branch)];
  const start = !head || (await repository.contains(base, head)) ? base : head;
  await repository.move(branch, start);

  let commit = start;
  const outcome = await Checkout.use(context, { commit: start, branch }, async (checkout) => {
    // The gate judged the merged tree, so that is the tree to fix.
    const catchesUp = chain.rejection?.record.role === 'gate' && !(await repository.contains(start, base));
    const conflicts = catchesUp ? await checkout.merge(base) : [];
    const notes = [
      start !== base && 'The branch already has work on it. Look at that first, and go on from it.',
      catchesUp && `${session.config.branch} has been merged into this checkout.`,
      conflicts.length > 0 && `Resolve the conflicts, keeping what both sides meant, in: ${conflicts.join(', ')}.`,
      setUpBrief(await checkout.setUp()),
    ];
    const check = async ({ verdict }: StageResult) => {
      const left = verdict === 'pass' ? await checkout.unresolved() : [];
      if (left.length > 0) throw new Refusal(`These files still have conflict markers: ${left.join(', ')}.`);
    };
    try {
      return await run(job, checkout, notes, check);
    } finally {
      // Unfinished work is kept too, for the next attempt.
      if ((await checkout.unresolved()).length === 0) {
        commit = await checkout.commit(`${ticket.title}\n\nTicket: ${ticket.id}\nStage: ${role}`);
        await repository.move(branch, commit);
      }
    }
  });
  if (outcome.result?.verdict !== 'pass') return { ...outcome, commit };
  if (!(await repository.diff(base, commit)))
    return { ...outcome, result: undefined, failure: `It reported a pass, but ${branch} changes nothing.` };
  await session.ensureLease();
  const hasGate = chain.tickets.some((member) => roleOf(member) === 'gate' || roleOf(member) === 'feature');
  const remark = hasGate
    ? undefined
    : `No role:gate ticket follows ${chain.owner.id}, so Swarm will not merge ${branch}.`;
  return { ...outcome, commit, remark, pull: (await publish(context, chain, commit))?.url };
}

function run(job: Job, { folder }: Checkout, notes: (string | false | undefined)[], check: Assignment['check']) {
  const { context, board, ticket, role } = job;
  const { session, agentHost } = context;
  const task = joinSections(ticketBrief(session, board, ticket, role), documentsBrief(session, folder), ...notes);
  return runStage(session, agentHost, {
    role,
    title: `${ticket.id} ${role}: ${ticket.title}`,
    task,
    workspace: folder,
    check,
  });
}

function setUpBrief(trouble: string | undefined): string | undefined {
  return trouble && `# The checkout's set-up failed\n\n${trouble}`;
}

async function recordOutcome(job: Job, chain: Chain | undefined, played: Played): Promise<void> {
  const { context, board, ticket, role } = job;
  const { store, watcher } = context.session;
  const { run, usage, commit, pull } = played;
  const blank = { findings: [], assumptions: [], tickets: [] };
  const result: StageResult = played.result ?? { ...blank, verdict: 'blocked', summary: played.failure };
  const { verdict, summary, findings, assumptions } = result;
  const tickets = role === 'planning' && verdict === 'pass' ? withoutCopies(result.tickets, board) : [];
  // Only a rejection of a branch leads to a fix. Any other failure needs a person.
  const holds = verdict === 'blocked' || (verdict === 'fail' && !(verifies(role) && chain));

  const text = joinSections(
    resultHeading(role, verdict),
    summary,
    listed('Findings', findings),
    listed('Assumptions', assumptions),
    listed('Proposed tickets', tickets.map(describeProposal)),
    played.remark,
    `**Receipt** of run ${run}${commit ? `, at ${commit.slice(0, 10)} on ${chain?.branch}` : ''}${pull ? `, ${pull}` : ''}`,
    played.receipt,
  );
  const facts: Omit<Facts, 'key'> = {
    ...{ kind: 'result', role, verdict, revision: chain?.revision ?? 0, commit, pull, run, cost: usage.cost },
    ...(usage.unpricedTokens > 0 && { unpricedTokens: usage.unpricedTokens }),
    ...(usage.isUpperBound && { isUpperBound: true }),
    ...(assumptions.length > 0 && { assumptions }),
    ...(tickets.length > 0 && { tickets }),
    ...(holds && { hold: fingerprint(ticket) }),
  };
  if (assumptions.length > 0) await store.ask((tracker) => tracker.addLabel(ticket.id, ASSUMPTION_LABEL));
  await store.record(ticket.id, text, facts);
  if (holds) await store.ask((tracker) => tracker.setState(ticket.id, 'blocked'));
  watcher.say(`${ticket.id} ${role}: ${verdict}${played.remark ? `. ${played.remark}` : ''}`);
}

export function listed(heading: string, items: string[]): string | undefined {
  return items.length > 0 ? `**${heading}**\n\n${items.map((item) => `- ${item}`).join('\n')}` : undefined;
}
