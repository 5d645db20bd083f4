import { Refusal } from '../../protocol/errors';
import { SetupProblem } from '../core/setup-problem';
import type { Board } from '../tickets/board';
import { chainOf, type Chain } from '../tickets/chain';
import { recordsOf } from '../tickets/records';
import type { GitContext, PullRequest } from './pull-requests';
import type { Repository } from './repository';

export async function headOf(repository: Repository, { branch, owner }: Chain): Promise<string> {
  const head = await repository.head(branch);
  if (!head) throw new Refusal(`The branch ${branch} does not exist. Run ${owner.id} again to build it.`);
  return head;
}

/** Moving a branch that the user has open, or is rebasing, would disturb them or be undone. */
export async function requireNotInUse(repository: Repository, branch: string): Promise<void> {
  const problem = await whyInUse(repository, branch);
  if (problem) throw new SetupProblem('branchInUse', problem);
}

export async function whyInUse(repository: Repository, branch: string): Promise<string | undefined> {
  const { path, operation } = (await repository.checkoutOf(branch)) ?? {};
  if (operation) return `${branch} is in the middle of a ${operation} in ${path}. Finish or abort that first.`;
  return path && `${branch} is checked out in ${path}. Switch that to another branch.`;
}

/** The branch that keeps the work of a ticket that is gone. */
export function abandonedBranch(branch: string, commit: string): string {
  return `${branch}-abandoned-${commit.slice(0, 7)}`;
}

/**
 * A ticket that has never been started has no branch. One of its name that Swarm made is a deleted ticket's, and is
 * renamed. Returns the new name.
 */
export async function setAsideAbandoned(repository: Repository, { branch, owner }: Chain): Promise<string | undefined> {
  const head = await repository.head(branch);
  if (!head) return undefined;
  const range = `${await repository.base()}..${head}`;
  if (!(await repository.git(['log', '--format=%(trailers:key=Ticket,valueonly)', range])).trim()) return undefined;
  // A stop under an earlier release left a ticket `doing`, with commits but no record.
  const subject = await repository.git(['log', '-1', '--no-show-signature', '--format=%s', head]);
  if (owner.state === 'doing' && subject === owner.title) return undefined;
  await requireNotInUse(repository, branch);
  const name = abandonedBranch(branch, head);
  const [local, remote] = [await repository.local(branch), await repository.remote(branch)];
  await repository.move(name, head);
  if (remote) {
    await repository.push(name, remote);
    await repository.push(branch, '', remote);
  }
  if (local) await repository.remove(branch, local);
  return name;
}

/** A chain with no gate, or one that a person closed, is done without being merged. Nothing can be built on that. */
export async function requireBlockersMerged(
  { repository, pulls }: GitContext,
  board: Board,
  { owner }: Chain,
): Promise<void> {
  for (const blocker of board.upstreamOf(owner, (ticket) => board.ownersOf(ticket).length === 0)) {
    const chain = chainOf(board, blocker);
    if (!chain) continue;
    const merged = chain.tickets.flatMap(recordsOf).find(({ kind }) => kind === 'merged');
    if (merged && (!merged.merge || (await isOnBase(repository, merged.merge)))) continue;
    if (merged) {
      throw new Refusal(
        `${owner.id} builds on ${chain.owner.id}, whose merge has been taken off ${repository.settings.branch}. ` +
          `Merge that again, or remove the blocker.`,
      );
    }
    const head = await repository.head(chain.branch);
    if (!head || (await repository.contains(await repository.base(), head))) continue;
    if (await pulls?.mergedAs(chain.branch, head)) continue;
    throw new Refusal(
      `${owner.id} builds on ${chain.owner.id}, but ${chain.branch} is not merged into ${repository.settings.branch}. ` +
        'Have a role:gate ticket merge it, merge it yourself, or remove the blocker.',
    );
  }
}

/** Whether the shared branch has a merge's changes, as they were or rebased. */
async function isOnBase(repository: Repository, merge: string): Promise<boolean> {
  const base = await repository.base();
  if (await repository.contains(base, merge)) return true;
  const commits = await repository.ask(['cherry', base, merge, `${merge}^`]);
  return commits !== undefined && !/^\+/m.test(commits);
}

/** Pushes the branch where there is a remote, and opens its pull request where that is GitHub. */
export async function publish(
  { repository, pulls }: GitContext,
  { branch, owner }: Chain,
  commit: string,
): Promise<PullRequest | undefined> {
  await repository.push(branch, commit);
  if (!pulls) return undefined;
  const base = repository.settings.branch;
  if (!(await repository.remote(base))) await repository.push(base, await repository.base());
  const ticket = owner.link.startsWith('http') ? owner.link : owner.id;
  return pulls.open(branch, owner.title, `Built by Swarm for ticket ${ticket}, which has the result of each stage.`);
}

/** Makes up for a push that failed or was stopped. */
export async function publishIfBehind(context: GitContext, chain: Chain | undefined): Promise<void> {
  const { repository } = context;
  if (!chain || !repository.remoteUrl) return;
  const head = await headOf(repository, chain);
  const isPushed = (await repository.remote(chain.branch)) === head;
  if (!isPushed && !(await repository.contains(await repository.base(), head))) await publish(context, chain, head);
}
