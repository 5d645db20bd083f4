import { Refusal } from '../../protocol/errors';
import type { Board } from '../tickets/board';
import type { PullRequest } from './pull-requests';
import { recordsOf } from '../tickets/records';
import type { Site } from './context';
import { workOf, type Work } from '../tickets/chain';

export async function headOf({ repository }: Site, { branch, owner }: Work): Promise<string> {
  const head = await repository.head(branch);
  if (!head) throw new Refusal(`The branch ${branch} does not exist. Run ${owner.id} again to build it.`);
  return head;
}

/** A chain with no gate, or one that a person closed, is done without being merged. Nothing can be built on that. */
export async function requireBlockersMerged(site: Site, board: Board, { owner }: Work): Promise<void> {
  const { repository, pulls, shift } = site;
  for (const blocker of board.upstreamOf(owner, (ticket) => board.ownersOf(ticket).length === 0)) {
    const work = workOf(board, blocker);
    if (!work || work.tickets.flatMap(recordsOf).some(({ kind }) => kind === 'merged')) continue;
    const head = await repository.head(work.branch);
    if (!head || (await repository.contains(await repository.base(), head))) continue;
    if (await pulls?.mergedAs(work.branch, head)) continue;
    throw new Refusal(
      `${owner.id} builds on ${work.owner.id}, but ${work.branch} is not merged into ${shift.config.branch}. ` +
        'Have a role:gate ticket merge it, merge it yourself, or remove the blocker.',
    );
  }
}

/** Pushes the branch where there is a remote, and opens its pull request where that is GitHub. */
export async function publish(site: Site, { branch, owner }: Work, commit: string): Promise<PullRequest | undefined> {
  const { repository, pulls, shift } = site;
  await repository.push(branch, commit);
  if (!pulls) return undefined;
  const base = shift.config.branch;
  if (!(await repository.remote(base))) await repository.push(base, await repository.base());
  const ticket = owner.link.startsWith('http') ? owner.link : owner.id;
  return pulls.open(branch, owner.title, `Built by Swarm for ticket ${ticket}, which has the result of each stage.`);
}
