import type { AgentRole } from '../../definitions/backlog-config';
import { Refusal } from '../../protocol/errors';
import type { StageResult } from '../../tools/submit-result';
import { requireNotInUse } from '../git/branch';
import { commitMessage, moveBranch, planCatchUp } from '../git/catch-up';
import { Checkout } from '../git/checkout';
import type { BuildContext } from '../git/context';
import type { Board } from '../tickets/board';
import type { Chain } from '../tickets/chain';
import { checkProposals } from '../tickets/proposals';
import { builds } from '../tickets/roles';
import type { Ticket } from '../trackers/tracker';
import { diffBrief, documentsBrief, joinSections, ticketBrief } from './brief';
import { runStage, type Assignment, type Outcome } from './stage-run';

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

/** Runs one role in a checkout of its own. It writes nothing to the tracker. */
export function runTicketStage(context: BuildContext, request: StageRequest): Promise<StageReport> {
  return builds(request.role) && request.chain ? build(context, request, request.chain) : examine(context, request);
}

/** A stage that changes nothing, in a checkout that is thrown away. */
async function examine(context: BuildContext, request: StageRequest): Promise<StageReport> {
  const { role, board, base, head } = request;
  const diff = head && diffBrief(context.session, await context.repository.diff(base, head));
  return Checkout.use(context, { commit: head ?? base }, async (checkout) => {
    const trouble = role === 'qa' ? await checkout.setUp() : undefined;
    const before = role === 'qa' ? await checkout.changedFiles() : [];
    const check = ({ tickets }: StageResult) => (role === 'planning' ? checkProposals(tickets, board) : undefined);
    const outcome = await run(context, request, checkout, [setUpBrief(trouble), diff], check);
    const changed = role === 'qa' ? (await checkout.changedFiles()).filter((name) => !before.includes(name)) : [];
    const remark = `QA changed files in its checkout, and that was thrown away: ${changed.slice(0, 20).join(', ')}.`;
    return { ...outcome, commit: head, remark: changed.length > 0 ? remark : undefined };
  });
}

async function build(context: BuildContext, request: StageRequest, chain: Chain): Promise<StageReport> {
  const { ticket, role, base } = request;
  const { repository, session } = context;
  const { branch } = chain;
  await requireNotInUse(repository, branch);
  const earlier = await repository.head(branch);
  const head = !earlier || (await repository.contains(base, earlier)) ? base : earlier;
  await repository.move(branch, head);
  // The gate judged the merged tree, so that is the tree to fix.
  const plan = chain.rejection?.record.role === 'gate' ? await planCatchUp(repository, base, head) : undefined;
  const start = plan?.start ?? head;

  let commit = head;
  const outcome = await Checkout.use(
    context,
    { commit: start, ...(start === head && { branch }) },
    async (checkout) => {
      const conflicts = plan ? await checkout.merge(plan.commit, plan.since) : [];
      const notes = [
        head !== base && 'The branch already has work on it. Look at that first, and go on from it.',
        plan && `${session.config.branch} has been merged into this checkout.`,
        conflicts.length > 0 && `Resolve the conflicts, keeping what both sides meant, in: ${conflicts.join(', ')}.`,
        setUpBrief(await checkout.setUp()),
      ];
      const check = async ({ verdict }: StageResult) => {
        const left = verdict === 'pass' ? await checkout.unresolved() : [];
        if (left.length > 0) throw new Refusal(`These files still have conflict markers: ${left.join(', ')}.`);
      };
      try {
        return await run(context, request, checkout, notes, check);
      } finally {
        // Unfinished work is kept too, for the next attempt.
        if ((await checkout.unresolved()).length === 0) {
          commit = await checkout.commit(
            commitMessage(ticket.title, ticket.id, role, (plan ?? head === base) ? base : undefined),
          );
          await (plan?.since ? moveBranch(repository, branch, head, commit) : repository.move(branch, commit));
        }
      }
    },
  );
  if (outcome.result?.verdict === 'pass' && !(await repository.diff(base, commit)))
    return { ...outcome, result: undefined, failure: `It reported a pass, but ${branch} changes nothing.` };
  return { ...outcome, commit };
}

function run(
  { session, agentHost }: BuildContext,
  { board, ticket, role }: StageRequest,
  { folder }: Checkout,
  notes: (string | false | undefined)[],
  check: Assignment['check'],
) {
  const task = joinSections(ticketBrief(session, board, ticket, role), documentsBrief(session, folder), ...notes);
  const title = `${ticket.id} ${role}: ${ticket.title}`;
  return runStage(session, agentHost, { role, ticket: ticket.id, title, task, workspace: folder, check });
}

function setUpBrief(trouble: string | undefined): string | undefined {
  return trouble && `# The checkout's set-up failed\n\n${trouble}`;
}
