import { joinSections } from '../../protocol/text';
import type { Proposal } from '../../tools/submit-result';
import type { Repository } from '../git/repository';
import type { BacklogSession } from '../session/session';
import { backlogBrief, documentsBrief } from '../stages/brief';
import { readPlanAndRules } from '../stages/documents';
import type { AgentReport } from '../stages/request';
import type { Board } from '../tickets/board';
import { reportCopies, withoutCopies } from '../tickets/proposals';
import { newKey } from '../tickets/records';
import type { ResultRule } from '../tickets/result-rules';
import { describeBacklog } from '../tickets/ticket-brief';
import type { Stages } from './stages';

const NO_INVENTIONS =
  'Propose only what the plan or the user asks for, and nothing that a ticket or the code already covers. Never propose a blocked ticket again, in any wording.';

/** The product owner's runs with nobody there, over the plan, the merged code and every ticket. */
export class ProductOwner {
  constructor(
    private readonly session: BacklogSession,
    private readonly repository: Repository,
    private readonly stages: Stages,
  ) {}

  async consult(board: Board, title: string, task: string, resultRule: ResultRule): Promise<AgentReport> {
    const { host, config } = this.session;
    const { report, halt } = await this.stages.runAgent({
      kind: 'agent',
      role: 'planning',
      title,
      base: await this.repository.base(),
      brief: joinSections([`# ${title}`, task]),
      backlog: describeBacklog(board),
      documents: readPlanAndRules(host.folder, config),
      resultRule,
    });
    if (halt) throw halt;
    return report;
  }

  /** Creates the next few tickets of the plan, without approval. Returns their IDs. */
  async refill(board: Board, most: number): Promise<string[]> {
    const task = joinSections([
      `Nothing in the backlog is ready. Read the plan, the code and every ticket, then put the next tickets, at most ${most}, in \`tickets\` of SubmitResult. They are created without approval.`,
      `${NO_INVENTIONS} If the plan has nothing more, submit \`pass\` with no tickets.`,
    ]);
    const rule: ResultRule = { kind: 'proposals', most, tickets: board.outlines() };
    const { result, failure } = await this.consult(board, 'Refill the backlog', task, rule);
    if (result?.verdict !== 'pass')
      throw this.session.halt(`The product owner proposed nothing. ${result?.summary ?? failure}`, 'failed');
    return createTickets(this.session, result.tickets);
  }
}

/** Creates the proposed tickets that the backlog does not have by now, under the lease. Returns their IDs. */
export async function createTickets(
  session: Pick<BacklogSession, 'ensureLease' | 'store' | 'watcher'>,
  proposals: Proposal[],
): Promise<string[]> {
  await session.ensureLease();
  const board = await session.store.read();
  reportCopies(session.watcher, proposals, board);
  const tickets = withoutCopies(proposals, board);
  return tickets.length > 0 ? session.store.create(newKey(), tickets) : [];
}

/** The task of a conversation with the user. */
export function conversationBrief(
  { host, config }: Pick<BacklogSession, 'host' | 'config'>,
  board: Board,
  topic: string,
): string {
  return joinSections([
    '# A conversation with the user about the backlog',
    topic.trim()
      ? `The user says:\n\n${topic}`
      : 'Ask the user what they want to work on, and suggest what the plan has next.',
    'A reply without tool calls goes to the user, who will answer. When the two of you agree, put the tickets in `tickets` of SubmitResult, and the user approves them.',
    'The user may write again after that. Each SubmitResult replaces the one before, so give the whole list each time. Tickets that have been created meanwhile are left out for you.',
    NO_INVENTIONS,
    'Put a doubt about the product to the user. List what is left in `assumptions`.',
    backlogBrief(host, describeBacklog(board)),
    documentsBrief(host, readPlanAndRules(host.folder, config), host.folder),
  ]);
}
