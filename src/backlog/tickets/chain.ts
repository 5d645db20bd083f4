import type { Board } from './board';
import { recordsOf, shortDigest, type TicketRecord } from './records';
import { JUDGES, roleOf, verifies, type Judge, type Role } from './roles';
import type { Ticket } from './ticket';

/** One change on one branch: a feature ticket, or an implementation ticket with its chain. */
export interface Chain {
  owner: Ticket;
  /** The chain's tickets, with the owner. */
  tickets: Ticket[];
  branch: string;
  /** How often the branch has been reworked since it was first built. */
  revision: number;
  rejections: number;
  /** A rejection of this revision, which a fix has yet to answer. */
  rejection?: { ticket: Ticket; record: TicketRecord };
}

export function chainOf(board: Board, ticket: Ticket): Chain | undefined {
  const [owner, another] = board.ownersOf(ticket);
  if (!owner || another) return undefined;
  const tickets = board.membersOf(owner);
  const revision = tickets.reduce((sum, member) => sum + reworksOn(member), 0);
  const rejections = tickets.flatMap((member) =>
    recordsOf(member)
      .filter(({ verdict, role }) => verdict === 'fail' && (verifies(role) || role === 'gate'))
      .map((record) => ({ ticket: member, record })),
  );
  const rejection = rejections.find(({ record }) => record.revision === revision);
  return { owner, tickets, branch: branchOf(owner.id), revision, rejections: rejections.length, rejection };
}

/** The id of the ticket whose branch this one uses. Tickets that share a branch run one at a time. */
export function branchOwnerId(board: Board, ticket: Ticket): string {
  return (chainOf(board, ticket)?.owner ?? ticket).id;
}

/** Whether a ticket of the chain will merge its branch. */
export function hasGate({ tickets }: Chain): boolean {
  return tickets.some((member) => roleOf(member) === 'gate' || roleOf(member) === 'feature');
}

/** The passes of QA and review on the present revision. */
export function passesOf({ tickets, revision }: Chain): { ticket: Ticket; role: Judge; record: TicketRecord }[] {
  return tickets.flatMap((ticket) =>
    JUDGES.flatMap((role) => {
      const record = passOn(ticket, role, revision);
      return record ? { ticket, role, record } : [];
    }),
  );
}

/** For QA and review, only a pass of the given revision counts. */
export function passOn(ticket: Ticket, role: Role, revision = 0): TicketRecord | undefined {
  return recordsOf(ticket).findLast(
    (record) => record.role === role && record.verdict === 'pass' && (!verifies(role) || record.revision === revision),
  );
}

function reworksOn(ticket: Ticket): number {
  const records = recordsOf(ticket);
  const count = records.filter(
    ({ kind, role, verdict }) => kind === 'revised' || (role === 'fix' && verdict === 'pass'),
  );
  // A person may make the fix and close its ticket.
  return Math.max(count.length, roleOf(ticket) === 'fix' && ticket.state === 'done' ? 1 : 0);
}

/** A file's name may hold what a branch's may not. */
function branchOf(id: string): string {
  const safe = id.replace(/[^\w-]+/g, '-');
  return `swarm/${safe === id ? id : `${safe}-${shortDigest(id)}`}`;
}
