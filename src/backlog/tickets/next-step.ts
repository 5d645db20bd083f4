import type { AgentRole } from '../../definitions/config/backlog-config';
import type { Board } from './board';
import { chainOf, passOn, type Chain } from './chain';
import { blockOf, fingerprint, reasonOf, recordsOf, type TicketRecord } from './records';
import { JUDGES, labelProblem, roleLabels, roleOf, verifies, type Role } from './roles';
import type { Ticket, TicketState } from './ticket';

const MOST_REJECTIONS = 3;

/** A ticket that has no step to take now, and why. */
export interface Idle {
  kind: 'idle';
  status: 'done' | 'blocked' | 'waiting';
  why: string;
  /** The ticket waits for a yes from the user. */
  needsApproval?: boolean;
}

export type Step =
  | Idle
  | { kind: 'mark'; state: TicketState }
  | { kind: 'label'; problem: string }
  | { kind: 'block'; cause: string; reason: string }
  | { kind: 'resume'; afresh: boolean }
  | { kind: 'stage'; role: AgentRole }
  | { kind: 'create'; proposal: TicketRecord }
  | { kind: 'openFix'; chain: Chain; rejection: TicketRecord }
  /** The gate sends these tickets back, and opens one for each of these roles. */
  | { kind: 'verify'; chain: Chain; tickets: Ticket[]; roles: Role[] }
  | { kind: 'gate'; chain: Chain }
  | { kind: 'deliver'; chain: Chain; merge: TicketRecord };

/**
 * What to do with a ticket, from the tracker alone. Each step ends in one write that changes this answer, which is
 * why a killed orchestrator resumes where it was. `isRequested` means that the user asked for this very ticket.
 */
export function nextStep(board: Board, ticket: Ticket, isRequested = false): Step {
  const { state } = ticket;
  const block = blockOf(ticket);
  if (state === 'done') return idle('done', '');
  const chain = chainOf(board, ticket);
  const dropped = blockerSources(ticket, chain).flatMap(({ droppedBlockers }) => droppedBlockers);
  if (!isRequested) {
    const isRestored = block?.cause === 'dropped' && dropped.length === 0;
    const untouched = block?.hold === fingerprint(ticket) && !isRestored;
    if (state === 'blocked' && !block) return idle('blocked', 'A person marked it as blocked.');
    if (state === 'blocked' && block && untouched) return idle('blocked', reasonOf(block));
    if (state === 'doing' && untouched) return { kind: 'mark', state: 'blocked' };
    if (state === 'parked') return idle('waiting', 'Its state is outside the queue.');
    if (ticket.trust === 'stranger') return idle('waiting', `Its author, ${ticket.author}, is not trusted.`);
    if (state === 'doing' && roleLabels(ticket).length === 0) return idle('waiting', 'A person is working on it.');
  }

  if (dropped.length > 0) {
    const reason = `It builds on ${[...new Set(dropped)].join(', ')}, which was dropped and not done. Remove that blocker, or bring it back.`;
    return { kind: 'block', cause: 'dropped', reason };
  }
  const wait = reasonToWait(board, ticket, chain);
  if (wait) return idle('waiting', wait);
  const role = roleOf(ticket);
  if (!role) return { kind: 'label', problem: labelProblem(ticket) };
  if (block ?? state === 'blocked') return { kind: 'resume', afresh: /^(?:stale|declined)/.test(block?.cause ?? '') };

  const owners = board.ownersOf(ticket);
  const step = (owners.length <= 1 && stepFor(role, ticket, chain)) || withoutBranch(owners);
  // Swarm leaves `doing` last, so a finished ticket in any other state was reopened by a person.
  const isFinished = step.kind === 'deliver' || step.kind === 'mark' || step.kind === 'create';
  return isFinished && state !== 'doing' ? { kind: 'resume', afresh: true } : step;
}

/** Whether the step lies on the way from QA to the merge, during which the shared branch should not change. */
export function isJudging(step: Step): boolean {
  return step.kind === 'gate' || step.kind === 'verify' || (step.kind === 'stage' && verifies(step.role));
}

function stepFor(role: Role, ticket: Ticket, chain: Chain | undefined): Step | undefined {
  if (role === 'feature' || role === 'gate') return chain && towardsMerge(role, ticket, chain);
  if (chain?.rejection?.ticket === ticket) return afterRejection(ticket, chain, chain.rejection.record);
  const pass = passOn(ticket, role, chain?.revision);
  if (!pass) return { kind: 'stage', role };
  return pass.tickets?.length ? { kind: 'create', proposal: pass } : { kind: 'mark', state: 'done' };
}

function towardsMerge(role: 'feature' | 'gate', ticket: Ticket, chain: Chain): Step {
  const merge = recordsOf(ticket).find(({ kind }) => kind === 'merged');
  if (merge) return { kind: 'deliver', chain, merge };
  if (chain.rejection?.ticket === ticket) return afterRejection(ticket, chain, chain.rejection.record);
  if (role === 'feature') {
    const stages = ['product', 'architecture', 'implementation', 'qa', 'review'] as const;
    const next = stages.find((stage) => !passOn(ticket, stage, chain.revision));
    return next ? { kind: 'stage', role: next } : { kind: 'gate', chain };
  }
  const tickets = chain.tickets.filter((member) => {
    const own = roleOf(member);
    return verifies(own) && !passOn(member, own, chain.revision);
  });
  const roles = JUDGES.filter((one) => !chain.tickets.some((member) => roleOf(member) === one));
  return tickets.length + roles.length > 0 ? { kind: 'verify', chain, tickets, roles } : { kind: 'gate', chain };
}

/** A person who puts the ticket back grants it another round of attempts. */
function afterRejection(ticket: Ticket, chain: Chain, rejection: TicketRecord): Step {
  const cause = `rejected ${chain.rejections}`;
  if (chain.rejections % MOST_REJECTIONS === 0 && !recordsOf(ticket).some((record) => record.cause === cause)) {
    const reason = `It was rejected ${chain.rejections} times, with a fix after each but the last. The work is on ${chain.branch}.`;
    return { kind: 'block', cause, reason };
  }
  return roleOf(ticket) === 'feature' ? { kind: 'stage', role: 'fix' } : { kind: 'openFix', chain, rejection };
}

function withoutBranch(owners: Ticket[]): Step {
  const reason =
    owners.length === 0
      ? 'It has no branch to merge. Make it blocked by its implementation ticket, or by the review of that.'
      : `It follows several implementation tickets (${idsOf(owners)}), so its branch is not known. Keep one.`;
  return { kind: 'block', cause: 'branch', reason };
}

/** The tickets whose blockers this ticket waits for. A gate merges its owner's work, so it has the owner's too. */
function blockerSources(ticket: Ticket, chain: Chain | undefined): Ticket[] {
  return chain && roleOf(ticket) === 'gate' ? [ticket, chain.owner] : [ticket];
}

function reasonToWait(board: Board, ticket: Ticket, chain: Chain | undefined): string | undefined {
  const unknown = blockerSources(ticket, chain).flatMap((one) => board.unknownBlockersOf(one));
  if (unknown.length > 0) return `It is blocked by ${unknown.join(', ')}, which is not in the backlog.`;
  const role = roleOf(ticket);
  const blockers = board.blockersOf(ticket);
  // What another chain has built is of no use until it is merged.
  const gates = blockers
    .filter((blocker) => !board.ownersOf(blocker).some((owner) => board.ownersOf(ticket).includes(owner)))
    .flatMap((blocker) => chainOf(board, blocker)?.tickets.filter((member) => roleOf(member) === 'gate') ?? []);
  const goesFirst = (member: Ticket) =>
    role === 'gate'
      ? roleOf(member) !== 'gate' || member === chain?.rejection?.ticket
      : verifies(role) && (roleOf(member) === 'fix' || member === chain?.rejection?.ticket);
  const isOpen = ({ state }: Ticket) => state !== 'done';
  // A ticket that is itself blocked by this one cannot go first.
  const inherited = blockerSources(ticket, chain).flatMap((one) => (one === ticket ? [] : board.blockersOf(one)));
  const implied = [...gates, ...inherited, ...(chain?.tickets.filter(goesFirst) ?? [])].filter(
    (other) => other !== ticket && isOpen(other) && !board.upstreamOf(other, () => true).includes(ticket),
  );
  const open = [...blockers.filter(isOpen), ...implied];
  return open.length > 0 ? `It waits for ${idsOf([...new Set(open)])}.` : undefined;
}

const idle = (status: Idle['status'], why: string): Idle => ({ kind: 'idle', status, why });
const idsOf = (tickets: Ticket[]) => tickets.map(({ id }) => id).join(', ');
