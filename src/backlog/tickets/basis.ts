import type { AgentRole } from '../../definitions/config/backlog-config';
import type { Board } from './board';
import { chainOf } from './chain';
import { descriptionDigest, keyOf, recordsOf, remarksOn, shortDigest, type Basis } from './records';
import { verifies } from './roles';
import type { Ticket } from './ticket';

/** The other tickets that a stage of this one is shown. */
export function relatedTickets(board: Board, ticket: Ticket, role: AgentRole): Ticket[] {
  const chain = chainOf(board, ticket);
  const isOtherChain = (other: Ticket) => board.ownersOf(other).some((owner) => owner !== chain?.owner);
  const upstream = board.upstreamOf(ticket, (other) => !isOtherChain(other)).reverse();
  return [...new Set([...upstream, ...(chain?.tickets ?? [])])].filter(
    (other) => other !== ticket && other.trust !== 'stranger' && !(verifies(role) && isOtherChain(other)),
  );
}

/** The tickets' part of the basis for a verdict that QA or review gives on this ticket. */
export function ticketDigests(board: Board, ticket: Ticket): Basis['tickets'] {
  return Object.fromEntries([ticket, ...relatedTickets(board, ticket, 'qa')].map((one) => [one.id, digestOf(one)]));
}

/** What has changed since a verdict, as a sentence without its full stop. Undefined while the verdict counts. */
export function changeSince(judged: Basis | undefined, now: Basis, board: Board): string | undefined {
  if (!judged) return 'Swarm has been upgraded';
  const edited = Object.keys({ ...judged.tickets, ...now.tickets }).filter(
    (id) => judged.tickets[id] !== now.tickets[id] && (id in judged.tickets || !isBareLink(board.get(id))),
  );
  if (edited.length > 0) return `The text of ${edited.join(', ')} has changed`;
  if (judged.tree !== now.tree) return 'The files that would be merged have changed';
  return judged.settings === now.settings ? undefined : "The plan, the rules or a judge's agent have changed";
}

/** Swarm adds tickets to a chain that is being judged. They ask for nothing new until a person writes on them. */
function isBareLink(ticket: Ticket): boolean {
  return keyOf(ticket) !== undefined && remarksOn(ticket).length === 0 && criteriaOn(ticket).length === 0;
}

function digestOf(ticket: Ticket): string {
  return shortDigest(JSON.stringify([descriptionDigest(ticket), remarksOn(ticket), criteriaOn(ticket)]));
}

/** The keys of the product stage's results, which hold the acceptance criteria. */
function criteriaOn(ticket: Ticket): string[] {
  return recordsOf(ticket).flatMap(({ role, verdict, key }) => (role === 'product' && verdict === 'pass' ? key : []));
}
