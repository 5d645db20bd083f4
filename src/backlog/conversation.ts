import { openRun, type Run } from '../engine';
import { submitResult, type Proposal, type StageResult } from '../tools/submit-result';
import { hostForAgents } from './stages/agent-host';
import type { BacklogSession } from './session/session';
import { checkProposals, describeCopies, withoutCopies } from './tickets/proposals';
import { agentFor } from './tickets/roles';
import { markConversation } from './pipeline/conversation-mark';
import { conversationBrief } from './pipeline/product-owner';

/** What the product owner last proposed. With no tickets, it withdraws the offer before it. */
export interface Offer {
  tickets: Proposal[];
  /** Duplicates that were left out, and what the product owner assumed. */
  notes: string[];
}

/**
 * Starts a conversation with the product owner, or reopens one. It only reads the backlog, so `session` takes no lease
 * and other work goes on beside it. The caller closes the run, and passes what the user approves to `createTickets`.
 */
export async function openConversation(
  session: BacklogSession,
  start: { topic: string } | { resume: string },
  onOffer: (offer: Offer, run: Run) => void,
): Promise<Run> {
  const receive = async ({ tickets, assumptions }: StageResult) => {
    const board = await session.store.read();
    checkProposals(tickets, board);
    const notes = [...describeCopies(tickets, board), ...assumptions.map((one) => `Assumed: ${one}`)];
    onOffer({ tickets: withoutCopies(tickets, board), notes }, await opening);
  };
  const host = { ...(await hostForAgents(session)), attended: true, rootTools: [submitResult(receive)] };
  const opening = openRun(host, 'resume' in start ? start : await newConversation(session, start.topic));
  const run = await opening;
  markConversation(host, run.id);
  return run;
}

async function newConversation(session: BacklogSession, topic: string) {
  return {
    title: topic.trim() ? `Product owner: ${topic}` : 'Product owner',
    task: conversationBrief(session, await session.store.read(), topic),
    agent: agentFor(session.host.project(), 'planning'),
    budget: 0,
    mode: session.mode,
  };
}
