import { timeoutSignal } from '../../protocol/abort';
import type { RepositoryStatus } from '../../protocol/events';
import { repositoryTop } from '../paths/paths';
import { git, tryGit, type GitOptions } from './git';

const MOST_FILES = 30;
/** The longest that a run waits for the status, which its agents can do without. */
const LONGEST_WAIT_MS = 5000;
const SETTINGS = ['core.fsmonitor=false', 'core.quotePath=false', 'color.status=false', 'status.relativePaths=true'];

/** The branch, and what is uncommitted in and below `cwd`. Undefined outside a repository, or without git. */
export async function repositoryStatus({ cwd, env, signal }: GitOptions): Promise<RepositoryStatus | undefined> {
  if (!repositoryTop(cwd)) return undefined;
  const deadline = AbortSignal.any([timeoutSignal(LONGEST_WAIT_MS), ...(signal ? [signal] : [])]);
  const output = await shortStatus({ cwd, env: { ...env, LC_ALL: 'C' }, signal: deadline }).catch(() => undefined);
  if (output === undefined) return undefined;
  const [head = '', ...changes] = output.split('\n');
  return {
    branch: head.replace(/^## (?:No commits yet on )?|\.\.\..*/g, ''),
    uncommitted: changes.slice(0, MOST_FILES).map((line) => line.slice(3)),
    more: Math.max(0, changes.length - MOST_FILES),
  };
}

/** `git status --short` without the file monitor and filters, which are programs that the repository can name. */
async function shortStatus(options: GitOptions): Promise<string | undefined> {
  const filterKeys =
    (await tryGit(['config', '--name-only', '--get-regexp', '^filter\\.'], options))?.split('\n') ?? [];
  // `-c` cannot set such a key.
  if (filterKeys.some((key) => key.includes('='))) return undefined;
  const settings = [...SETTINGS, ...filterKeys.map((key) => `${key}=`)];
  const status = ['status', '--short', '--branch', '--untracked-files=normal', '--ignore-submodules=dirty', '.'];
  return git([...settings.flatMap((setting) => ['-c', setting]), ...status], options);
}
