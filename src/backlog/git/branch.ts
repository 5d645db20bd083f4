import { Refusal } from '../../protocol/errors';
import type { Board } from '../tickets/board';
import type { PullRequest } from './pull-requests';
import { recordsOf } from '../tickets/records';
import type { BuildContext } from './context';
import { chainOf, type Chain } from '../tickets/chain';

export async function headOf({ repository }: BuildContext, { branch, owner }: Chain): Promise<string> {
  const head = await repository.head(branch);
  if (!head) throw new Refusal(`The branch ${branch} does not exist. Run ${owner.id} again to build it.`);
  return head;
}

/** A chain with no gate, or one that a person closed, is done without being merged. Nothing can be built on that. */
export async function requireBlockersMerged(context: BuildContext, board: Board, { owner }: Chain): Promise<void> {
  const { repository, pulls, session } = context;
  for (const blocker of board.upstreamOf(owner, (ticket) => board.ownersOf(ticket).length === 0)) {
    const chain = chainOf(board, blocker);
    if (!chain || chain.tickets.flatMap(recordsOf).some(({ kind }) => kind === 'merged')) continue;
    const head = await repository.head(chain.branch);
    if (!head || (await repository.contains(await repository.base(), head))) continue;
    if (await pulls?.mergedAs(chain.branch, head)) continue;
    throw new Refusal(
      `${owner.id} builds on ${chain.owner.id}, but ${chain.branch} is not merged into ${session.config.branch}. ` +
        'Have a role:gate ticket merge it, merge it yourself, or remove the blocker.',
    );
  }
}

/** Pushes the branch where there is a remote, and opens its pull request where that is GitHub. */
export async function publish(
  context: BuildContext,
  { branch, owner }: Chain,
  commit: string,
): Promise<PullRequest | undefined> {
  const { repository, pulls, session } = context;
  await repository.push(branch, commit);
  if (!pulls) return undefined;
  const base = session.config.branch;
  if (!(await repository.remote(base))) await repository.push(base, await repository.base());
  const ticket = owner.link.startsWith('http') ? owner.link : owner.id;
  return pulls.open(branch, owner.title, `Built by Swarm for ticket ${ticket}, which has the result of each stage.`);
}
