import { devNull } from 'node:os';
import pLimit from 'p-limit';
import { PROTECTED_BRANCH } from '../../definitions/config/backlog-config';
import { messageOf, Refusal } from '../../protocol/errors';
import { git, GitError, type GitOptions } from '../../workspace/git/git';
import { realPath } from '../../workspace/paths/paths';
import type { BacklogSession } from '../session/session';
import { SetupProblem } from '../core/setup-problem';
import { AccessDenied, Outage } from '../trackers/tracker';
import { operationIn } from './operations';

const NETWORK_TIMEOUT_MS = 10 * 60_000;
const ATTEMPTS_WHILE_UP = 3;
const NO_ACCESS = /authentication failed|could not read username|permission denied \(|returned error: 40[13]/i;
const NETWORK_TROUBLE =
  /could not resolve|failed to connect|connection (?:refused|reset|closed|timed out)|timed out|network is unreachable|returned error: (?:5\d\d|429)|hung up unexpectedly|early EOF|empty reply/i;

/** The user's repository and its remote, as the orchestrator uses them. It never touches the user's checkout. */
export class Repository {
  /** Git's commands for refs and worktrees fail when they meet each other. */
  private readonly alone = pLimit(1);
  private identity: string[] = [];
  /** The folder's place in the repository: empty, or with a final slash. */
  prefix = '';
  /** As configured, when the repository has this remote. */
  remoteUrl: string | undefined;

  private constructor(private readonly session: BacklogSession) {}

  static async open(session: BacklogSession): Promise<Repository> {
    const repository = new Repository(session);
    const prefix = await repository.ask(['rev-parse', '--show-prefix']);
    if (prefix === undefined)
      throw new SetupProblem('noRepository', 'Tickets are built on branches, so this folder must be a git repository.');
    if ((await repository.ask(['check-ref-format', `refs/heads/${session.config.branch}`])) === undefined)
      throw new SetupProblem(
        'configuration',
        `backlog.branch is ${session.config.branch}, which git does not allow as a name.`,
      );
    repository.prefix = prefix;
    repository.remoteUrl = await repository.ask(['config', '--get', `remote.${session.config.remote}.url`]);
    if (!(await repository.ask(['config', 'user.email'])))
      repository.identity = ['-c', 'user.name=Swarm', '-c', 'user.email=swarm@localhost'];
    return repository;
  }

  /** Hooks are off: in a checkout they are files that an agent may have written. */
  git(args: string[], options: Partial<GitOptions> = {}): Promise<string> {
    const { folder, env } = this.session.host;
    const settings = [
      `core.hooksPath=${devNull}`,
      'core.fsmonitor=false',
      'core.quotePath=false',
      'rerere.enabled=false',
    ];
    const all = [...settings.flatMap((setting) => ['-c', setting]), ...this.identity, ...args];
    return this.alone(() => git(all, { cwd: folder, env, ...options }));
  }

  /** Undefined when git says no. */
  ask(args: string[], options?: Partial<GitOptions>): Promise<string | undefined> {
    return this.git(args, options).catch((error: unknown) => {
      if (error instanceof GitError) return undefined;
      throw error;
    });
  }

  local(branch: string): Promise<string | undefined> {
    return this.ask(['rev-parse', '--verify', '-q', `refs/heads/${branch}^{commit}`]);
  }

  async remote(branch: string): Promise<string | undefined> {
    if (!this.remoteUrl) return undefined;
    const { remote } = this.session.config;
    const tracking = `refs/remotes/${remote}/${branch}`;
    try {
      await this.overNetwork([
        'fetch',
        '-q',
        '--no-tags',
        '--no-write-fetch-head',
        remote,
        `+refs/heads/${branch}:${tracking}`,
      ]);
    } catch (error) {
      if (/couldn't find remote ref/i.test(messageOf(error))) return undefined;
      throw error;
    }
    return this.git(['rev-parse', tracking]);
  }

  /** The commit that work starts from and merges into: the remote's, where it has the branch. */
  async findBase(): Promise<string | undefined> {
    const { branch } = this.session.config;
    return (await this.remote(branch)) ?? this.local(branch);
  }

  async base(): Promise<string> {
    const base = await this.findBase();
    if (base) return base;
    await this.currentCommit();
    throw new SetupProblem('noBranch', `There is no branch ${this.session.config.branch} to merge into.`);
  }

  /** The commit that the user is on. */
  async currentCommit(): Promise<string> {
    const commit = await this.ask(['rev-parse', '--verify', '-q', 'HEAD^{commit}']);
    if (commit) return commit;
    throw new SetupProblem('noCommit', 'Tickets start from a commit, and this repository has none yet.');
  }

  /** A ticket's branch, with whatever another machine or a person has pushed to it. */
  async head(branch: string): Promise<string | undefined> {
    const [local, remote] = [await this.local(branch), await this.remote(branch)];
    if (!local || !remote || local === remote) return local ?? remote;
    if (await this.contains(remote, local)) return remote;
    if (await this.contains(local, remote)) return local;
    throw new Refusal(
      `${branch} has different commits here and on ${this.session.config.remote}. Keep one of the two.`,
    );
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.ask(['merge-base', '--is-ancestor', ancestor, commit])) !== undefined;
  }

  /** What the branch adds, whatever has been merged into the base since it left. */
  diff(base: string, head: string): Promise<string> {
    const plain = [
      '--no-color',
      '--no-ext-diff',
      '--no-textconv',
      '--no-renames',
      '--src-prefix=a/',
      '--dst-prefix=b/',
    ];
    return this.git(['-c', 'diff.relative=false', 'diff', ...plain, `${base}...${head}`, '--']);
  }

  treeOf(commit: string): Promise<string> {
    return this.git(['rev-parse', `${commit}^{tree}`]);
  }

  /** The checkout that has this branch open, and what git is in the middle of there, such as a rebase. */
  async checkoutOf(branch: string): Promise<{ path: string; operation: string | undefined } | undefined> {
    for (const worktree of await this.worktrees()) {
      const { operation, branches } = operationIn(worktree.path);
      if ([worktree.branch, ...branches].includes(`refs/heads/${branch}`)) return { path: worktree.path, operation };
    }
    return undefined;
  }

  async worktrees(): Promise<{ path: string; branch: string | undefined }[]> {
    return (await this.git(['worktree', 'list', '--porcelain'])).split('\n\n').map((entry) => ({
      path: realPath(this.session.host.folder, /^worktree (.*)$/m.exec(entry)?.[1] ?? ''),
      branch: /^branch (.*)$/m.exec(entry)?.[1],
    }));
  }

  /** With `from`, it fails unless the branch is still there. */
  async move(branch: string, to: string, from?: string): Promise<void> {
    await this.git(['update-ref', '--no-deref', refOf(branch), to, ...(from ? [from] : [])]);
  }

  async remove(branch: string, at: string): Promise<void> {
    await this.git(['update-ref', '--no-deref', '-d', refOf(branch), at]);
  }

  /** With `from`, it fails unless the remote's branch is exactly there. An empty `commit` deletes the branch. */
  async push(branch: string, commit: string, from?: string): Promise<void> {
    if (!this.remoteUrl) return;
    const lease = from ? [`--force-with-lease=${refOf(branch)}:${from}`] : [];
    const { remote } = this.session.config;
    await this.overNetwork(['push', '-q', '--no-follow-tags', ...lease, remote, `${commit}:${refOf(branch)}`]);
  }

  /**
   * Waits out a remote that is down. Git's words do not tell that from a push that is too large, or from a hook that
   * fails, so a failure counts as an outage only while the remote does not answer a plain question either.
   */
  private overNetwork(args: string[]): Promise<string> {
    const { store, config } = this.session;
    let failures = 0;
    return store.withRetry(() =>
      this.callRemote(args).catch(async (error: unknown) => {
        if (!(error instanceof Outage)) throw error;
        await this.callRemote(['ls-remote', config.remote, 'HEAD']);
        throw ++failures < ATTEMPTS_WHILE_UP ? error : error.cause;
      }),
    );
  }

  /** With the user's own hooks, from the user's checkout: a pre-push hook may scan for secrets or upload large files. */
  private callRemote(args: string[]): Promise<string> {
    const { host, signal: stop } = this.session;
    return this.alone(async () => {
      const timeout = AbortSignal.timeout(NETWORK_TIMEOUT_MS);
      try {
        return await git(args, {
          cwd: host.folder,
          env: { ...host.env, LC_ALL: 'C' },
          signal: AbortSignal.any([stop, timeout]),
        });
      } catch (error) {
        stop.throwIfAborted();
        const cause = timeout.aborted ? new Refusal(`git ${args[0]} did not end in 10 minutes.`) : error;
        if (NO_ACCESS.test(messageOf(cause))) throw new AccessDenied(messageOf(cause), { cause });
        if (!timeout.aborted && !NETWORK_TROUBLE.test(messageOf(cause))) throw cause;
        throw Object.assign(new Outage(`The git remote cannot be reached: ${messageOf(cause)}`), { cause });
      }
    });
  }
}

/** Every change to a branch names it through here. */
function refOf(branch: string): string {
  if (PROTECTED_BRANCH.test(branch)) throw new Refusal(`Swarm never changes ${branch}.`);
  return `refs/heads/${branch}`;
}
