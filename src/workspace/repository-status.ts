import type { RepositoryStatus } from '../protocol/events';
import { git, type GitOptions } from './git';

const MOST_FILES = 30;
/** A run does not wait longer than this for what is only a courtesy to its agents. */
const LONGEST_WAIT_MS = 5000;

/** The branch, and what is uncommitted in and below `cwd`. Undefined outside a repository, or without git. */
export async function repositoryStatus({ cwd, env, signal }: GitOptions): Promise<RepositoryStatus | undefined> {
  const signals = [AbortSignal.timeout(LONGEST_WAIT_MS), ...(signal ? [signal] : [])];
  // `--short` gives paths relative to `cwd`. A file monitor would be a program that the repository names.
  const settings = ['core.fsmonitor=false', 'core.quotePath=false', 'color.status=false', 'status.relativePaths=true'];
  const status = ['status', '--short', '--branch', '--untracked-files=normal', '--ignore-submodules=dirty', '.'];
  const args = [...settings.flatMap((setting) => ['-c', setting]), ...status];
  const output = await git(args, { cwd, env: { ...env, LC_ALL: 'C' }, signal: AbortSignal.any(signals) }).catch(
    () => undefined,
  );
  if (output === undefined) return undefined;
  const [head = '', ...changes] = output.split('\n');
  return {
    branch: head.replace(/^## (?:No commits yet on )?|\.\.\..*/g, ''),
    uncommitted: changes.slice(0, MOST_FILES).map((line) => line.slice(3)),
    more: Math.max(0, changes.length - MOST_FILES),
  };
}
