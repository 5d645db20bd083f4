import type { AgentRole } from '../../definitions/config/backlog-config';
import { joinSections } from '../../protocol/text';
import { relatedTickets } from './basis';
import type { Board } from './board';
import { chainOf } from './chain';
import { blockOf, descriptionDigest, looksLikeResult, recordIn, type TicketRecord } from './records';
import { builds, roleOf, verifies } from './roles';
import type { Ticket, Written } from './ticket';

const OUTDATED = '(The ticket was edited after this was written. Where they differ, the ticket holds.)\n';

/** Each role's duty is in the task, because the agent may be the user's own, which knows nothing of the pipeline. */
const DUTIES: Record<AgentRole, string> = {
  planning:
    'Split this into tickets, with their dependencies, in `tickets`. You cannot create them: the orchestrator does.',
  product: 'State the behaviour, and numbered acceptance criteria that can be tested, from the plan. Write no code.',
  architecture: 'Give the smallest safe plan that meets the acceptance criteria. Do not implement it.',
  implementation:
    'Build what the acceptance criteria ask for, with tests. If they are missing or contradict each other, do not reinterpret them: submit `blocked` and say why.',
  qa: 'Try to prove that the acceptance criteria are not met. Fix nothing: this checkout is thrown away. Submit `fail` with findings if you succeed, and `pass` if you cannot.',
  review:
    'Review the diff independently against the acceptance criteria. Submit `fail` with findings for what must change before a merge, or else `pass`.',
  fix: 'Fix the confirmed findings of the latest rejection, and nothing else. Do not widen the scope.',
};

/** The task of a ticket's stage. `doubts` is the paragraph from `doubtsBrief`. */
export function ticketBrief(board: Board, ticket: Ticket, role: AgentRole, doubts: string): string {
  const chain = chainOf(board, ticket);
  const shown = relatedTickets(board, ticket, role);
  return joinSections([
    `# Stage ${role} of ticket ${ticket.id}: ${ticket.title}`,
    DUTIES[role],
    'The orchestrator branches, commits, pushes, opens the pull request and updates the tracker. Do none of that.' +
      (builds(role) ? ` Leave your changes in this checkout, which is committed to ${chain?.branch}.` : ''),
    doubts,
    'End with SubmitResult. Use `blocked` when something outside this ticket stands in the way.',
    presentTicket(ticket, role),
    shown.length > 0 && '# Related tickets',
    ...shown.map((other) => presentTicket(other, role)),
  ]);
}

/** What the agent is to do with a doubt about the product. */
export function doubtsBrief(isAttended: boolean): string {
  return isAttended
    ? 'Put a doubt about the product to the user, with AskUser if you have it. List what is left in `assumptions`.'
    : 'Nobody can answer questions. Settle a doubt about the product conservatively, and list it in `assumptions`.';
}

function presentTicket(ticket: Ticket, reader: AgentRole): string {
  const comments = ticket.comments.flatMap((comment) => presentComment(comment, ticket, reader) ?? []);
  const heading = `${ticket.title} (${[ticket.state, ...ticket.labels].join(', ')})`;
  return joinSections([`<ticket id="${ticket.id}">\n${heading}`, ticket.body, ...comments, '</ticket>']);
}

function presentComment(comment: Written, ticket: Ticket, reader: AgentRole): string | undefined {
  if (comment.trust === 'stranger') return undefined;
  const record = recordIn(comment);
  if (record) {
    const isOutdated = record.read !== undefined && record.read !== descriptionDigest(ticket);
    return isShown(record, reader) ? `<result>\n${isOutdated ? OUTDATED : ''}${record.text}\n</result>` : undefined;
  }
  if (!looksLikeResult(comment.body)) return `${comment.author} commented:\n${comment.body.replace(/^/gm, '> ')}`;
  const isDevelopers = builds(roleOf(ticket));
  if (comment.trust !== 'trusted' || (verifies(reader) && isDevelopers)) return undefined;
  return `<result author="${comment.author}">\n${comment.body}\n</result>`;
}

/** QA and review get the criteria and earlier findings. They get nobody's opinion that the work is good. */
function isShown({ kind, role, verdict }: TicketRecord, reader: AgentRole): boolean {
  if (!verifies(reader)) return kind === 'result' || kind === 'blocked';
  return (kind === 'result' && role === 'product') || (verdict === 'fail' && (verifies(role) || role === 'gate'));
}

/** The backlog for the product owner: open tickets in full, and finished ones by their title. */
export function describeBacklog(board: Board): string {
  const describe = (ticket: Ticket) => {
    const after = ticket.blockedBy.length > 0 ? [`after ${ticket.blockedBy.join(', ')}`] : [];
    const heading = `## ${ticket.id}: ${ticket.title} (${[ticket.state, ...ticket.labels, ...after].join(', ')})`;
    return ticket.state === 'done'
      ? heading
      : joinSections([heading, ticket.body, blockOf(ticket)?.text.slice(0, 600)]);
  };
  return joinSections(board.tickets.filter(({ trust }) => trust !== 'stranger').map(describe));
}
