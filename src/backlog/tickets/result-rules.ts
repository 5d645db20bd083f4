import { Refusal } from '../../protocol/errors';
import type { StageResult } from '../../tools/submit-result';
import { Board, type TicketOutline } from './board';
import { checkProposals, withoutCopies } from './proposals';
import type { Ticket } from './ticket';

/** What a result of the product owner must satisfy. `tickets` is the backlog that the result is about. */
export type ResultRule = { tickets: TicketOutline[] } & (
  { kind: 'proposals'; most?: number } | { kind: 'staleTickets' }
);

/** Throws a `Refusal` that tells the agent what to correct. */
export function checkResult(rule: ResultRule, { verdict, findings, tickets }: StageResult): void {
  const board = Board.fromOutlines(rule.tickets);
  if (rule.kind === 'proposals') {
    checkProposals(tickets, board);
    if (rule.most !== undefined && withoutCopies(tickets, board).length > rule.most)
      throw new Refusal(`Propose at most ${rule.most} tickets: the next ones.`);
    return;
  }
  const nameless = findings.find((finding) => !ticketOfFinding(finding, board));
  if (nameless !== undefined || (verdict === 'fail' && findings.length === 0))
    throw new Refusal(
      `Each stale ticket needs a finding that starts with its ID. ${nameless ? `This has none: ${nameless}` : ''}`,
    );
}

/** The ticket whose ID a finding starts with. */
export function ticketOfFinding(finding: string, board: Board): Ticket | undefined {
  const start = finding
    .replace(/[*`]/g, '')
    .replace(/^\s*(?:ticket|issue)\s+/i, '')
    .trim();
  return board.find(start.split(':')[0] ?? '') ?? board.find(start.split(/[\s:,]/)[0] ?? '');
}
