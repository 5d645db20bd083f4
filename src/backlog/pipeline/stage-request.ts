import type { AgentRole } from '../../definitions/config/backlog-config';
import type { AgentDefinition } from '../../protocol/definition';
import { digestOf } from '../../workspace/files/contents';
import type { BacklogSession } from '../session/session';
import type { TicketStore } from '../session/ticket-store';
import { readPlanAndRules, type Documents } from '../stages/documents';
import type { AgentRequest, BuildRequest } from '../stages/request';
import type { Board } from '../tickets/board';
import type { Chain } from '../tickets/chain';
import { allRecords, countResults } from '../tickets/records';
import { agentFor, builds } from '../tickets/roles';
import type { Ticket } from '../tickets/ticket';
import { doubtsBrief, ticketBrief } from '../tickets/ticket-brief';

/** One stage of a ticket, as one reading of the board has it. */
export interface TicketStage {
  board: Board;
  ticket: Ticket;
  role: AgentRole;
  chain: Chain | undefined;
  base: string;
  /** The commit that QA or review is to judge. */
  head?: string;
}

/** Puts all that a stage needs of the tickets and the user's documents into a request. */
export async function requestFor(session: BacklogSession, stage: TicketStage): Promise<AgentRequest> {
  const { host, config, store, person } = session;
  const { board, ticket, role, chain, base, head } = stage;
  const documents = readPlanAndRules(host.folder, config);
  return {
    kind: 'agent',
    role,
    title: `${ticket.id} ${role}: ${ticket.title}`,
    brief: ticketBrief(board, ticket, role, doubtsBrief(person !== undefined)),
    documents,
    base,
    judge: head ? { head, check: config.check } : undefined,
    build: builds(role) && chain ? await buildRequest(store, chain) : undefined,
    resultRule: role === 'planning' ? { kind: 'proposals', tickets: board.outlines() } : undefined,
    ticket: {
      ticket: ticket.id,
      title: ticket.title,
      ticketKey: allRecords(ticket)[0]?.key,
      results: countResults(ticket),
      task: taskDigest(stage, documents, agentFor(host.project(), role)),
    },
  };
}

async function buildRequest(store: TicketStore, { branch, owner, rejection }: Chain): Promise<BuildRequest> {
  // The owner's first record may be newer than the board.
  const first = allRecords(owner)[0] ?? allRecords(await store.get(owner.id))[0];
  return { branch, owner: owner.id, ownerKey: first?.key ?? '', mergesBase: rejection?.record.role === 'gate' };
}

/** What a run is asked, by which agent and, unless it builds, of which commits. Who attends it makes no difference. */
function taskDigest(
  { board, ticket, role, base, head }: TicketStage,
  { plan, rules }: Documents,
  agent: AgentDefinition,
) {
  const started: Ticket = { ...ticket, state: 'doing' };
  // Notes on disk have the digest of a brief whose paragraph on doubts was cut out, and left a gap.
  const brief = ticketBrief(board.with(started), started, role, doubtsBrief(true)).replace(doubtsBrief(true), '');
  const { name, prompt, model, tools } = agent;
  const commits = builds(role) ? [] : [base, head];
  return digestOf(Buffer.from(JSON.stringify([brief, [plan, rules], name, prompt, model, tools, commits])));
}
