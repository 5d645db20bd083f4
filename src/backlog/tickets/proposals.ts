import { Refusal } from '../../protocol/errors';
import type { Proposal } from '../../tools/submit-result';
import type { Watcher } from '../core/user';
import { Board } from './board';
import { includesName, sameName, type Ticket } from './ticket';

/** The share of words that two titles have in common, from which one is a copy of the other. */
const COPY = 0.8;

/** Throws a `Refusal` that tells the agent what is wrong with the dependencies. */
export function checkProposals(proposals: Proposal[], board: Board): void {
  const titled = (name: string) => proposals.find(({ title }) => sameName(title, name));
  const twin = proposals.find((proposal) => titled(proposal.title) !== proposal);
  if (twin) throw new Refusal(`Two tickets have the title "${twin.title}". Give each its own.`);
  for (const { title, blocked_by } of proposals) {
    const unknown = blocked_by.find((name) => !titled(name) && !board.find(name));
    if (unknown)
      throw new Refusal(`"${title}" is blocked by "${unknown}", which is neither an ID nor a title in your list.`);
  }
  const [cycle] = Board.fromOutlines(
    proposals.map(({ title, blocked_by }) => {
      return { id: title, title, state: 'todo', trust: 'trusted', blockedBy: blocked_by.filter(titled) };
    }),
  ).problems();
  if (cycle) throw new Refusal(cycle);
}

/** The proposals without those that the backlog already has. What depended on a copy depends on the original. */
export function withoutCopies(proposals: Proposal[], board: Board): Proposal[] {
  const resolve = (name: string) =>
    (proposals.some(({ title }) => sameName(title, name)) && originalOf(name, board)?.id) || name;
  return proposals
    .filter(({ title }) => !originalOf(title, board))
    .map((proposal) => ({ ...proposal, blocked_by: proposal.blocked_by.map(resolve) }));
}

/** A sentence for each proposal that `withoutCopies` drops. */
export function describeCopies(proposals: Proposal[], board: Board): string[] {
  return proposals.flatMap(({ title }) => {
    const original = originalOf(title, board);
    return original ? `"${title}" is left out as a duplicate of ${original.id}.` : [];
  });
}

export function reportCopies(watcher: Watcher, proposals: Proposal[], board: Board): void {
  const text = describeCopies(proposals, board).join(' ');
  if (!text) return;
  watcher.say(text);
  watcher.highlight?.(text);
}

/** A sentence for each chosen proposal's dependency on one that was not chosen. */
export function describeLostBlockers(proposals: Proposal[], chosen: Proposal[]): string[] {
  const declined = proposals.filter((proposal) => !chosen.includes(proposal));
  return chosen.flatMap(({ title, blocked_by }) =>
    declined
      .filter((blocker) => includesName(blocked_by, blocker.title))
      .map((blocker) => `"${title}" depends on "${blocker.title}", which you left out.`),
  );
}

export function describeProposal({ title, role, blocked_by }: Proposal): string {
  return `${title} (role:${role}${blocked_by.length > 0 ? `, after ${blocked_by.join('; ')}` : ''})`;
}

/** A stranger's ticket never runs, so it covers nothing. */
function originalOf(title: string, board: Board): Ticket | undefined {
  return board.tickets.find(
    (ticket) => ticket.trust !== 'stranger' && likeness(ticket.title, title) >= (ticket.state === 'blocked' ? COPY : 1),
  );
}

function likeness(a: string, b: string): number {
  const wordsOf = (title: string) => new Set(title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [title]);
  const [first, second] = [wordsOf(a), wordsOf(b)];
  const shared = [...first].filter((word) => second.has(word)).length;
  return shared / Math.max(first.size, second.size);
}
