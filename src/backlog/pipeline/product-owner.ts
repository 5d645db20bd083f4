import { Refusal } from '../../protocol/errors';
import type { Proposal, StageResult } from '../../tools/submit-result';
import { Checkout } from '../git/checkout';
import type { BuildContext } from '../stages/agent-host';
import type { BacklogSession } from '../session/session';
import { newKey } from '../session/ticket-store';
import { documentsBrief, joinSections, quoteOrAttach } from '../stages/brief';
import { runStage, type Assignment } from '../stages/agent-run';
import type { Board } from '../tickets/board';
import { checkProposals, reportCopies, withoutCopies } from '../tickets/proposals';
import { blockOf } from '../tickets/records';
import type { Ticket } from '../trackers/tracker';

const NO_INVENTIONS =
  'Propose only what the plan or the user asks for, and nothing that a ticket or the code already covers. Never propose a blocked ticket again, in any wording.';

/** Every ticket: open ones in full, and finished ones by their title. */
function backlogBrief(session: BacklogSession, board: Board): string {
  const describe = (ticket: Ticket) => {
    const after = ticket.blockedBy.length > 0 ? [`after ${ticket.blockedBy.join(', ')}`] : [];
    const heading = `## ${ticket.id}: ${ticket.title} (${[ticket.state, ...ticket.labels, ...after].join(', ')})`;
    return ticket.state === 'done' ? heading : joinSections(heading, ticket.body, blockOf(ticket)?.text.slice(0, 600));
  };
  const tickets = board.tickets.filter(({ trust }) => trust !== 'stranger').map(describe);
  return joinSections(
    '# The backlog',
    tickets.length > 0 ? quoteOrAttach(session, 'backlog.md', tickets.join('\n\n')) : 'It is empty.',
  );
}

/** A run of the product owner over the plan, the merged code and every ticket. */
export async function consult(
  context: BuildContext,
  board: Board,
  { title, task, check }: Pick<Assignment, 'title' | 'task' | 'check'>,
) {
  const { session, repository, agentHost } = context;
  return Checkout.use(context, { commit: await repository.base() }, async ({ folder }) => {
    const brief = joinSections(`# ${title}`, task, backlogBrief(session, board), documentsBrief(session, folder));
    const outcome = await runStage(session, agentHost, {
      role: 'planning',
      title,
      task: brief,
      workspace: folder,
      check,
    });
    if (outcome.halt) throw outcome.halt;
    return outcome;
  });
}

/** Creates the next few tickets of the plan, without approval. Returns their IDs. */
export async function refill(context: BuildContext, board: Board, most: number): Promise<string[]> {
  const { session } = context;
  const task = joinSections(
    `Nothing in the backlog is ready. Read the plan, the code and every ticket, then put the next tickets, at most ${most}, in \`tickets\` of SubmitResult. They are created without approval.`,
    `${NO_INVENTIONS} If the plan has nothing more, submit \`pass\` with no tickets.`,
  );
  const check = ({ tickets }: StageResult) => {
    checkProposals(tickets, board);
    if (withoutCopies(tickets, board).length > most)
      throw new Refusal(`Propose at most ${most} tickets: the next ones.`);
  };
  const { result, failure } = await consult(context, board, { title: 'Refill the backlog', task, check });
  if (result?.verdict !== 'pass')
    throw session.halt(`The product owner proposed nothing. ${result?.summary ?? failure}`, 'failed');
  return createTickets(session, result.tickets);
}

/** Creates those that the backlog does not have by now, under the lease. Returns their IDs. */
export async function createTickets(session: BacklogSession, proposals: Proposal[]): Promise<string[]> {
  await session.ensureLease();
  const board = await session.store.read();
  reportCopies(session.watcher, proposals, board);
  const tickets = withoutCopies(proposals, board);
  return tickets.length > 0 ? session.store.create(newKey(), tickets) : [];
}

/** The task of a conversation with the user. */
export function conversationBrief(session: BacklogSession, board: Board, topic: string): string {
  return joinSections(
    '# A conversation with the user about the backlog',
    topic.trim()
      ? `The user says:\n\n${topic}`
      : 'Ask the user what they want to work on, and suggest what the plan has next.',
    'A reply without tool calls goes to the user, who will answer. When the two of you agree, put the tickets in `tickets` of SubmitResult, and the user approves them.',
    'The user may write again after that. Each SubmitResult replaces the one before, so give the whole list each time. Tickets that have been created meanwhile are left out for you.',
    NO_INVENTIONS,
    'Put a doubt about the product to the user. List what is left in `assumptions`.',
    backlogBrief(session, board),
    documentsBrief(session, session.host.folder),
  );
}
