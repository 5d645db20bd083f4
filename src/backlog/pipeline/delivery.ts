import { addUsage, formatCost, noUsage, type Usage } from '../../protocol/usage';
import type { BacklogSession } from '../session/session';
import type { Board } from '../tickets/board';
import type { Chain } from '../tickets/chain';
import { recordsOf, type TicketRecord } from '../tickets/records';
import { appendToDigest, digestHas } from './digest';
import { queuePost, sendPosts } from './webhook';

export interface Delivery {
  ticket: string;
  title: string;
  /** The branch that it was merged into. */
  branch: string;
  /** The head of the ticket's branch. */
  commit: string | undefined;
  mergeCommit: string | undefined;
  pullRequest: string | undefined;
  assumptions: string[];
  /** Dollars, for the tokens whose price is known. */
  cost: number;
  /** A model with no listed price was counted at the highest price of models like it. */
  costIsUpperBound?: boolean;
  /** All of the above, to read. */
  text: string;
}

/** Tells the host, the digest and the webhook. The digest remembers what has been told. */
export async function deliver(session: BacklogSession, board: Board, chain: Chain, merge: TicketRecord): Promise<void> {
  const { host, config, watcher } = session;
  if (digestHas(host.folder, merge.key)) return;
  const delivery = summarise(session, board, chain, merge);
  if (config.webhook) queuePost(session, merge.key, delivery);
  appendToDigest(host.folder, delivery.text, merge.key);
  session.deliveries.push(delivery);
  watcher.say(delivery.text);
  watcher.onDelivery?.(delivery);
  await sendPosts(session);
}

function summarise(
  { config }: BacklogSession,
  board: Board,
  { owner, tickets }: Chain,
  { commit, merge, pull }: TicketRecord,
): Delivery {
  const isGroundwork = (ticket: (typeof tickets)[number]) => board.ownersOf(ticket).length === 0;
  const groundwork = board.upstreamOf(owner, isGroundwork).filter(isGroundwork);
  const records = [...groundwork, ...tickets].flatMap(recordsOf);
  const assumptions = [...new Set(records.flatMap((record) => record.assumptions ?? []))];
  const usage = usageOf(records);
  const stopped = records.filter(({ kind }) => kind === 'stopped');
  const text = [
    `Delivered ${owner.id}: ${owner.title}`,
    `- Merged into ${config.branch}: ${[(merge ?? commit)?.slice(0, 10), pull].filter(Boolean).join(', ')}`,
    ...assumptions.map((assumption) => `- Assumed: ${assumption}`),
    `- Cost: ${formatCost(usage)}${stopped.length > 0 ? `, of which ${formatCost(usageOf(stopped))} in stages that were cut short` : ''}`,
  ].join('\n');
  return {
    ticket: owner.id,
    title: owner.title,
    branch: config.branch,
    commit,
    mergeCommit: merge,
    pullRequest: pull,
    assumptions,
    cost: usage.cost,
    ...(usage.isUpperBound && { costIsUpperBound: true }),
    text,
  };
}

function usageOf(records: TicketRecord[]): Usage {
  return records
    .map(({ cost = 0, unpricedTokens = 0, isUpperBound }): Usage => ({
      ...noUsage(),
      cost,
      unpricedTokens,
      isUpperBound,
    }))
    .reduce(addUsage, noUsage());
}
