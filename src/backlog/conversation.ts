import type { BacklogConfig } from '../definitions/config/backlog-config';
import { openRun, type Run } from '../engine';
import { submitResult, type Proposal, type StageResult } from '../tools/submit-result';
import { conversationBrief } from './pipeline/product-owner';
import type { BacklogSession } from './session/session';
import { hostForAgents } from './stages/agent-host';
import { checkProposals, describeCopies, withoutCopies } from './tickets/proposals';
import { agentFor } from './tickets/roles';

/** What the product owner last proposed. With no tickets, it withdraws the offer before it. */
export interface Offer {
  tickets: Proposal[];
  /** Duplicates that were left out, and what the product owner assumed. */
  notes: string[];
}

/** The topic for the product owner after an archive, if there is a plan to start afresh from. */
export function freshStartTopic({ plan }: BacklogConfig): string | undefined {
  return plan.length > 0 ? 'The old backlog is archived. Propose the next tickets from the plan.' : undefined;
}

/** Opens the run of a conversation with the product owner. It only reads the backlog. */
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
  const host = {
    ...(await hostForAgents(session.host, session.config.branch)),
    attended: true,
    rootTools: [submitResult(receive)],
  };
  const request = 'resume' in start ? start : await newConversation(session, start.topic);
  const opening = openRun(host, { ...request, drivenBy: 'product-owner' });
  return opening;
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
