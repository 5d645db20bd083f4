import type { Chain } from '../tickets/chain';
import { headOf, requireNotInUse } from './branch';
import { Checkout } from './checkout';
import type { Repository } from './repository';

/** In a commit's message, the commit of the shared branch that it took in. */
const BASE_TRAILER = 'Swarm-Base';

/** How a ticket's branch takes in the base: check out `start`, then `Checkout.merge` the rest. */
export interface CatchUp {
  start: string;
  commit: string;
  since?: string;
}

/** `base` is given for a commit that starts from the shared branch or takes it in. */
export function commitMessage(subject: string, ticket: string, stage: string, base?: string): string {
  return `${subject}\n\nTicket: ${ticket}\nStage: ${stage}${base ? `\n${BASE_TRAILER}: ${base}` : ''}`;
}

/** Undefined when the branch contains the base, its own work, and nothing else. */
export async function planCatchUp(repository: Repository, base: string, head: string): Promise<CatchUp | undefined> {
  const since = await droppedBase(repository, base, head);
  // A merge would bring back the commits that the user has taken off the shared branch, so only the work moves over.
  if (since) return { start: base, commit: head, since };
  return (await repository.contains(head, base)) ? undefined : { start: head, commit: base };
}

/**
 * The commit that the branch took from the shared one, if that has since lost it. The reflog also knows of a person's
 * own merges. The trailer also reaches another machine.
 */
export async function droppedBase(repository: Repository, base: string, head: string): Promise<string | undefined> {
  const format = `--format=%H %(trailers:key=${BASE_TRAILER},valueonly)`;
  const log = await repository.git(['log', '--first-parent', '--no-show-signature', format, `${base}..${head}`]);
  const [, marked, builtOn] = /^(\w+) ([\da-f]{40,})$/m.exec(log) ?? [];
  const dropped = await repository.droppedFromBase(base, head);
  // The ticket's own work may have been on the shared branch for a while.
  if (dropped && !(marked && (await repository.contains(dropped, marked)))) return dropped;
  const isLost = builtOn && (await repository.contains(head, builtOn)) && !(await repository.contains(base, builtOn));
  return isLost ? builtOn : undefined;
}

/** Brings the branch up to date with the base, so that its files are those that a merge would give. */
export async function catchUp(
  repository: Repository,
  chain: Chain,
  { base, head }: { base: string; head: string },
): Promise<{ head: string; conflicts: string[] }> {
  const { branch, owner } = chain;
  const plan = await planCatchUp(repository, base, head);
  if (!plan) return { head, conflicts: [] };
  await requireNotInUse(repository, branch);
  const subject = plan.since ? owner.title : `Merge ${repository.settings.branch} into ${branch}`;
  const result = await Checkout.use(repository, { commit: plan.start }, async (checkout) => {
    const conflicts = await checkout.merge(plan.commit, plan.since);
    if (conflicts.length > 0) return { head, conflicts };
    return { head: await checkout.commit(commitMessage(subject, owner.id, 'gate', base)), conflicts };
  });
  if (result.head === base) return result;
  if (result.head === head || (await moveBranch(repository, branch, head, result.head))) return result;
  return catchUp(repository, chain, { base, head: await headOf(repository, chain) });
}

/** Moves a ticket's branch. False, with nothing changed, when a person has moved it away from `from` meanwhile. */
export async function moveBranch(repository: Repository, branch: string, from: string, to: string): Promise<boolean> {
  if ((await repository.head(branch)) !== from) return false;
  const local = await repository.local(branch);
  if (local && !(await repository.contains(from, local))) return false;
  if (!(await repository.contains(to, from))) {
    const remote = await repository.remote(branch);
    if (remote && !(await repository.contains(from, remote))) return false;
    if (remote) await repository.push(branch, to, remote);
  }
  await repository.move(branch, to, local);
  return true;
}
