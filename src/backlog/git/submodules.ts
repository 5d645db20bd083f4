import { existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../protocol/errors';
import { git, NO_HOOKS, tryGit, type GitOptions } from '../../workspace/git/git';

type Call = Pick<GitOptions, 'env' | 'signal'>;

export const SUBMODULE_MODE = '160000';

/** By path, the commit of each submodule in an index. Of one in conflict, the checked-out side's. */
export async function submodulesIn(options: GitOptions): Promise<Map<string, string>> {
  const listing = await git([...NO_HOOKS, 'ls-files', '-z', '--stage'], options);
  const entries = [...listing.matchAll(/(?<=^|\0)160000 (\w+) [02]\t([^\0]+)/g)];
  return new Map(entries.map(([, commit = '', name = '']) => [name, commit]));
}

/**
 * Checks out a checkout's submodules, from the user's own copies under `source` where those have the commit. One that
 * the user has left empty stays empty. Returns what went wrong.
 */
export async function fillSubmodules(root: string, source: string, call: Call): Promise<string[]> {
  if (!existsSync(path.join(root, '.gitmodules'))) return [];
  const here = { ...call, cwd: root };
  const declared = (await tryGit(['config', '-z', '-f', '.gitmodules', '--get-regexp', '\\.path$'], here)) ?? '';
  const names = new Map([...declared.matchAll(/submodule\.(.*)\.path\n([^\0]*)/g)].map(([, name, at]) => [at, name]));
  const problems: string[] = [];
  for (const [place, commit] of await submodulesIn(here)) {
    const [name, theirs, ours] = [names.get(place), path.join(source, place), path.join(root, place)];
    const copy = name && (await copyOf(source, place, name, call));
    if (!name || (!copy && existsSync(theirs))) continue;
    // Given for this command alone, since `git submodule init` would write to the user's configuration.
    const settings = [`submodule.${name}.active=true`];
    if (copy && (await hasCommit(copy, commit, call)))
      settings.push(`submodule.${name}.url=${copy}`, 'protocol.file.allow=always');
    const update = isRepository(ours)
      ? ['-C', ours, 'checkout', '-q', '--detach', commit]
      : ['--literal-pathspecs', 'submodule', '-q', 'update', '--checkout', '--', place];
    try {
      await git([...NO_HOOKS, ...settings.flatMap((setting) => ['-c', setting]), ...update], here);
      problems.push(...(await fillSubmodules(ours, theirs, call)));
    } catch (error) {
      call.signal?.throwIfAborted();
      problems.push(`The submodule ${place} could not be checked out. ${messageOf(error)}`);
    }
  }
  return problems;
}

export async function headOfSubmodule(folder: string, call: Call): Promise<string | undefined> {
  return isRepository(folder) ? tryGit(['rev-parse', 'HEAD'], { ...call, cwd: folder }) : undefined;
}

/** False for a commit that was made in the checkout's own copy, and goes with it. */
export async function existsElsewhere(commit: string, ours: string, theirs: string, call: Call): Promise<boolean> {
  if (!isRepository(ours) || (await hasCommit(path.join(theirs, '.git'), commit, call))) return true;
  return Boolean(await tryGit(['for-each-ref', '--contains', commit, 'refs/remotes'], { ...call, cwd: ours }));
}

/** The git folder of the user's copy of a submodule, also while they are on a branch without it. */
async function copyOf(source: string, place: string, name: string, call: Call): Promise<string | undefined> {
  if (isRepository(path.join(source, place))) return path.join(source, place, '.git');
  if (!isRepository(source)) return undefined;
  const kept = await tryGit(['rev-parse', '--git-path', `modules/${name}`], { ...call, cwd: source });
  return kept && existsSync(path.resolve(source, kept)) ? path.resolve(source, kept) : undefined;
}

async function hasCommit(gitFolder: string, commit: string, call: Call): Promise<boolean> {
  // The work tree that a submodule's configuration names may be gone.
  const args = [`--git-dir=${gitFolder}`, '--work-tree=.', 'cat-file', '-e', commit];
  return existsSync(gitFolder) && (await tryGit(args, { ...call, cwd: path.dirname(gitFolder) })) !== undefined;
}

function isRepository(folder: string): boolean {
  return existsSync(path.join(folder, '.git'));
}
