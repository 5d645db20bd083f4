import { Refusal } from '../../protocol/errors';
import { requireNotInUse } from './branch';
import type { GitContext, Merged } from './pull-requests';
import type { Repository } from './repository';

/** Moves the shared branch to a commit that descends from `from`. It fails unless the branch is exactly there. */
export async function advanceBase(
  repository: Repository,
  { from, to, isApproved }: { from: string; to: string; isApproved: boolean },
): Promise<void> {
  const { branch } = repository.settings;
  if (repository.remoteUrl) return repository.push(branch, to, (await repository.remote(branch)) && from);
  const open = await repository.checkoutOf(branch);
  if (!open || open.operation || !isApproved) {
    await requireNotInUse(repository, branch);
    return repository.move(branch, to, from);
  }
  if ((await repository.local(branch)) !== from) throw new Refusal(`${branch} has moved.`);
  // The user has just approved a merge into the branch that they are on. Git keeps their uncommitted work.
  await repository.git(['merge', '--ff-only', to], { cwd: open.path });
}

/** Brings the local branch up to the remote's, unless someone has it open or has commits of their own on it. */
export async function followRemote(repository: Repository): Promise<void> {
  const { branch } = repository.settings;
  const [local, remote] = [await repository.local(branch), await repository.remote(branch)];
  if (local && remote && !(await repository.checkoutOf(branch)) && (await repository.contains(remote, local)))
    await repository.move(branch, remote, local);
}

/** How `head` has arrived on the shared branch, if it has. */
export async function findMerge(
  { repository, pulls }: GitContext,
  branch: string,
  { base, head }: { base: string; head: string },
): Promise<Merged | undefined> {
  const merged = await pulls?.mergedAs(branch, head);
  if (merged) return merged;
  if (!(await repository.contains(base, head))) return undefined;
  const merges = await repository.git(['rev-list', '--ancestry-path', '--merges', '--reverse', `${head}..${base}`]);
  return { commit: merges.split('\n')[0] || head };
}
