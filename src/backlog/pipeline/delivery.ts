import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../protocol/errors';
import { addUsage, formatCost, noUsage, type Usage } from '../../protocol/usage';
import type { Board } from '../tickets/board';
import { recordsOf, type TicketRecord } from '../tickets/records';
import type { BacklogSession } from '../session/session';
import type { Chain } from '../tickets/chain';

const WEBHOOK_TIMEOUT_MS = 15_000;

export interface Delivery {
  ticket: string;
  title: string;
  /** The branch that it was merged into. */
  branch: string;
  commit: string | undefined;
  pullRequest: string | undefined;
  assumptions: string[];
  /** Dollars, for the tokens whose price is known. */
  cost: number;
  /** A model with no listed price was counted at the highest price of models like it. */
  costIsUpperBound?: boolean;
  /** All of the above, to read. */
  text: string;
}

export function digestFile(folder: string): string {
  return path.join(folder, '.swarm', 'digest.md');
}

/** Tells the host, the digest and the webhook. The digest remembers what has been told. */
export async function deliver(session: BacklogSession, board: Board, chain: Chain, merge: TicketRecord): Promise<void> {
  const file = digestFile(session.host.folder);
  const mark = `<!-- ${merge.key} -->`;
  if (existsSync(file) && readFileSync(file, 'utf8').includes(mark)) return;
  const delivery = summarise(session, board, chain, merge);
  const time = new Date().toISOString().slice(0, 16).replace('T', ' ');
  mkdirSync(path.dirname(file), { recursive: true });
  appendFileSync(file, `## ${time} UTC ${mark}\n\n${delivery.text}\n\n`);
  session.deliveries.push(delivery);
  session.watcher.say(delivery.text);
  session.watcher.onDelivery?.(delivery);
  const { webhook } = session.config;
  if (webhook)
    await post(webhook, delivery).catch((error: unknown) =>
      session.watcher.say(`The webhook failed: ${messageOf(error)}`),
    );
}

function summarise(
  { config }: BacklogSession,
  board: Board,
  { owner, tickets }: Chain,
  { commit, pull }: TicketRecord,
): Delivery {
  const isGroundwork = (ticket: (typeof tickets)[number]) => board.ownersOf(ticket).length === 0;
  const groundwork = board.upstreamOf(owner, isGroundwork).filter(isGroundwork);
  const records = [...groundwork, ...tickets].flatMap(recordsOf);
  const assumptions = [...new Set(records.flatMap((record) => record.assumptions ?? []))];
  const usage = records
    .map(({ cost = 0, unpricedTokens = 0, isUpperBound }): Usage => ({
      ...noUsage(),
      cost,
      unpricedTokens,
      isUpperBound,
    }))
    .reduce(addUsage, noUsage());
  const text = [
    `Delivered ${owner.id}: ${owner.title}`,
    `- Merged into ${config.branch}: ${pull ?? commit?.slice(0, 10)}`,
    ...assumptions.map((assumption) => `- Assumed: ${assumption}`),
    `- Cost: ${formatCost(usage)}`,
  ].join('\n');
  return {
    ticket: owner.id,
    title: owner.title,
    branch: config.branch,
    commit,
    pullRequest: pull,
    assumptions,
    cost: usage.cost,
    ...(usage.isUpperBound && { costIsUpperBound: true }),
    text,
  };
}

async function post(url: string, delivery: Delivery): Promise<void> {
  // Chat services read `text` as markup, in which <!channel> would page everyone.
  const text = delivery.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ ...delivery, text }),
    redirect: 'manual',
    signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`it answered with status ${response.status}.`);
}
