import { mkdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import { setUpCheckout } from '../../engine/worktree-set-up';
import { messageOf } from '../../protocol/errors';
import { isInside, realPath } from '../../workspace/paths';
import { SnapshotStore } from '../../workspace/snapshot-store';
import { folderStorage } from '../../workspace/storage';
import { newKey } from '../session/ticket-store';
import type { BuildContext } from './context';

const folderOfCheckouts = ({ session }: BuildContext) =>
  realPath(session.host.folder, path.join('.swarm', 'worktrees', 'backlog'));

/** A worktree that lasts for one stage or one merge. Whatever is not committed goes with it. */
export class Checkout {
  /** The counterpart of the user's folder. */
  readonly folder: string;
  /** What the set-up put there, which is no part of the work. */
  private setupFiles: string[] = [];
  private merging?: { parents: string[]; conflicts: string[] };

  private constructor(
    private readonly context: BuildContext,
    private readonly root: string,
    private readonly start: string,
  ) {
    this.folder = path.resolve(root, context.repository.prefix);
  }

  /** With `branch`, the checkout is on that branch, which must be at `commit`. */
  static async use<Output>(
    context: BuildContext,
    { commit, branch }: { commit: string; branch?: string },
    work: (checkout: Checkout) => Promise<Output>,
  ): Promise<Output> {
    const parent = folderOfCheckouts(context);
    mkdirSync(parent, { recursive: true });
    writeFileSync(path.join(parent, '.gitignore'), '*\n');
    const checkout = new Checkout(context, path.join(parent, newKey()), commit);
    try {
      await context.repository.git([
        'worktree',
        'add',
        '-q',
        ...(branch ? [checkout.root, branch] : ['--detach', checkout.root, commit]),
      ]);
      mkdirSync(checkout.folder, { recursive: true });
      return await work(checkout);
    } finally {
      await remove(context, checkout.root);
    }
  }

  /** Removes what a killed orchestrator left. Only the holder of the lease may call it, before it starts any work. */
  static async removeAll(context: BuildContext): Promise<void> {
    const left = (await context.repository.worktrees()).filter((one) => isInside(folderOfCheckouts(context), one.path));
    for (const worktree of left) await remove(context, worktree.path);
  }

  /** Copies files and installs, as `worktree` in the configuration says. Returns what went wrong. */
  async setUp(): Promise<string | undefined> {
    const { session, agentHost } = this.context;
    const problem = await setUpCheckout(agentHost, {
      cwd: this.folder,
      source: session.host.folder,
      signal: session.signal,
      confined: true,
    }).then(() => undefined, messageOf);
    session.signal.throwIfAborted();
    this.setupFiles = await this.list(
      'ls-files',
      '--others',
      '--exclude-standard',
      '--directory',
      '--no-empty-directory',
    );
    return problem;
  }

  /**
   * Merges without committing. Returns the files that are left with conflicts. With `since`, it takes only what
   * changed from there to `commit`, and none of their history.
   */
  async merge(commit: string, since?: string): Promise<string[]> {
    const change = since && (await this.git(['commit-tree', '--no-gpg-sign', '-p', since, `${commit}^{tree}`], 'Work'));
    const command = change
      ? ['cherry-pick', '--no-commit', change]
      : ['merge', '--no-ff', '--no-commit', '--no-verify-signatures', commit];
    const failure = await this.git(command).then(
      () => undefined,
      (error: Error) => error,
    );
    const conflicts = failure ? await this.list('diff', '--name-only', '--diff-filter=U') : [];
    if (failure && conflicts.length === 0) throw failure;
    this.merging = { parents: since ? [] : [commit], conflicts };
    return conflicts;
  }

  /** Those of the merge's conflicts that still have their markers. */
  async unresolved(): Promise<string[]> {
    const conflicts = this.merging?.conflicts ?? [];
    if (conflicts.length === 0) return [];
    const search = ['--literal-pathspecs', 'grep', '-lzE', '^(<{7}|>{7}) ', '--', ...conflicts];
    const found = await this.context.repository.ask(search, { cwd: this.root });
    return [...new Set(found?.split('\0').filter(Boolean))];
  }

  changedFiles(): Promise<string[]> {
    return this.list('diff', '--name-only', this.start);
  }

  /**
   * A commit of everything here, or the starting commit when nothing has changed. It moves no branch, and its parents
   * are those that the orchestrator knows, whatever an agent did to HEAD.
   */
  async commit(message: string): Promise<string> {
    await this.dissolveRepositories();
    const input = ['.', ...this.setupFiles.map((name) => `:(exclude,literal)${name}`)].join('\0');
    await this.git(['add', '-A', '--pathspec-from-file=-', '--pathspec-file-nul'], input);
    const tree = await this.git(['write-tree']);
    const merged = this.merging?.parents ?? [];
    if (merged.length === 0 && tree === (await this.git(['rev-parse', `${this.start}^{tree}`]))) return this.start;
    const parents = [this.start, ...merged].flatMap((parent) => ['-p', parent]);
    return this.git(['commit-tree', '--no-gpg-sign', tree, ...parents], `${message}\n`);
  }

  /** Project generators run `git init`. Git would commit a pointer to such a folder, and none of its files. */
  private async dissolveRepositories(): Promise<void> {
    const nested = (await this.list('ls-files', '--others', '--exclude-standard')).filter((name) => name.endsWith('/'));
    for (const folder of nested.filter((name) => !this.setupFiles.some((made) => name.startsWith(made))))
      await rm(path.join(this.root, folder, '.git'), { recursive: true, force: true });
  }

  private git(args: string[], input?: string): Promise<string> {
    return this.context.repository.git(args, { cwd: this.root, input });
  }

  private async list(command: string, ...args: string[]): Promise<string[]> {
    return (await this.git([command, '-z', ...args])).split('\0').filter(Boolean);
  }
}

async function remove({ repository, session }: BuildContext, root: string): Promise<void> {
  await rm(root, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) =>
    session.watcher.say(`${root} could not be removed: ${messageOf(error)}`),
  );
  // Twice, for one that is still locked because its creation was cut short.
  await repository.ask(['worktree', 'remove', '--force', '--force', root]);
  // A stage's checkpoint leaves an index of the checkout, which nothing will read again.
  const { env, folder } = session.host;
  await new SnapshotStore(folderStorage(env, folder), env, 'backlog').forgetIndex(root);
}
