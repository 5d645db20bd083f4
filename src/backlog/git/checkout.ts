import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { copyFiles, runSetUp } from '../../exec/worktree-set-up';
import { messageOf } from '../../protocol/errors';
import type { GitOptions } from '../../workspace/git/git';
import { claimStore } from '../../workspace/paths/folder-stores';
import { isFolder, isInside, realPath } from '../../workspace/paths/paths';
import { folderStorage } from '../../workspace/paths/storage';
import { SnapshotStore } from '../../workspace/snapshots/snapshot-store';
import { newKey } from '../session/ticket-store';
import { Conflict, isUnresolved, layVersions, parseConflicts } from './conflicts';
import type { BuildContext } from '../stages/agent-host';
import { fillSubmodules, SUBMODULE_MODE } from './submodules';

const NAME_PREFIX = 'backlog-';
/** Where git-crypt and transcrypt keep their keys. They look in each worktree's own git folder. */
const KEY_FOLDERS = ['git-crypt', 'crypt'];

/** What a commit of a checkout starts from. */
export const Baseline = z.object({
  /** The first is the commit that is checked out. */
  parents: z.array(z.string()),
  /** The files before any work: that commit's, or what a merge made of them. */
  tree: z.string(),
  conflicts: z.array(Conflict),
});
export type Baseline = z.infer<typeof Baseline>;

export interface CheckoutRequest {
  commit: string;
  /** What the commit changes from here is checked out even where the checkout is sparse. */
  base?: string;
}

const storageOf = ({ session: { host } }: BuildContext) => realPath(host.folder, folderStorage(host.env, host.folder));

/**
 * A worktree for one stage or one merge, in Swarm's store. It is on no branch, so that the user's git can do as it
 * likes with every one. Whatever is not committed goes with it.
 */
export class Checkout {
  readonly root: string;
  /** The counterpart of the user's folder. */
  readonly folder: string;
  /** The counterpart of `root` in the user's checkout. */
  readonly source: string;
  /** A folder for Swarm's own files about it, which commands cannot reach. It goes with the checkout. */
  readonly notes: string;
  /** What `worktree.copy` brought, relative to `root`. */
  copied: string[] = [];
  private problems: string[] = [];

  constructor(
    private readonly context: BuildContext,
    readonly name: string,
    public baseline: Baseline = { parents: [], tree: '', conflicts: [] },
  ) {
    const { prefix } = context.repository;
    this.root = path.join(storageOf(context), 'worktrees', name);
    this.notes = path.join(storageOf(context), 'stages', name);
    this.folder = path.resolve(this.root, prefix);
    this.source = path.resolve(context.session.host.folder, prefix.replace(/[^/]+/g, '..'));
  }

  static async create(context: BuildContext, request: CheckoutRequest): Promise<Checkout> {
    const checkout = new Checkout(context, NAME_PREFIX + newKey());
    try {
      await checkout.checkOut(request);
      return checkout;
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  }

  static async use<Output>(
    context: BuildContext,
    request: CheckoutRequest,
    work: (checkout: Checkout) => Promise<Output>,
  ): Promise<Output> {
    const checkout = await Checkout.create(context, request);
    return work(checkout).finally(() => checkout.remove());
  }

  /** Those that are in the store, whole or in part. */
  static async all(context: BuildContext): Promise<Checkout[]> {
    const [worktrees, notes] = [path.join(storageOf(context), 'worktrees'), path.join(storageOf(context), 'stages')];
    const listed = (await context.repository.worktrees()).filter((one) => path.dirname(one.path) === worktrees);
    const names = [
      ...listed.map((one) => path.basename(one.path)),
      ...[worktrees, notes].filter(isFolder).flatMap((folder) => readdirSync(folder)),
    ];
    return [...new Set(names)]
      .filter((name) => name.startsWith(NAME_PREFIX))
      .map((name) => new Checkout(context, name));
  }

  /** Earlier versions kept them in the project. */
  static async removeFromProject(context: BuildContext): Promise<void> {
    const folder = realPath(context.session.host.folder, path.join('.swarm', 'worktrees', 'backlog'));
    const left = (await context.repository.worktrees()).filter((one) => isInside(folder, one.path));
    for (const worktree of left) await removeWorktree(context, worktree.path);
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  }

  get start(): string {
    return this.baseline.parents[0] ?? '';
  }

  /** Whether git still knows a checkout that an earlier process made, also after the project has moved. */
  async reconnect(): Promise<boolean> {
    if (!existsSync(path.join(this.root, '.git'))) return false;
    await this.context.repository.ask(['worktree', 'repair', this.root]);
    return (await this.context.repository.ask(['rev-parse', 'HEAD'], { cwd: this.root })) !== undefined;
  }

  /** Copies files and installs, as `worktree` in the configuration says. Returns what went wrong. */
  async setUp(): Promise<string | undefined> {
    const { session, agentHost, repository } = this.context;
    const request = { cwd: this.folder, source: session.host.folder, signal: session.signal, confined: true };
    const problems = [...this.problems];
    try {
      this.copied = (await copyFiles(agentHost, request)).map((name) => repository.prefix + name);
      await runSetUp(agentHost, request);
    } catch (error) {
      problems.push(messageOf(error));
    }
    session.signal.throwIfAborted();
    return problems.join('\n') || undefined;
  }

  /**
   * Merges without committing. Returns the files that are left with conflicts. With `since`, it takes only what
   * changed from there to `commit`, and none of their history.
   */
  async merge(commit: string, since?: string): Promise<string[]> {
    const change =
      since && (await this.git(['commit-tree', '--no-gpg-sign', '-p', since, `${commit}^{tree}`], { input: 'Work' }));
    const command = change
      ? ['cherry-pick', '--no-commit', change]
      : ['merge', '--no-ff', '--no-commit', '--no-verify-signatures', commit];
    const failure = await this.git(command).then(
      () => undefined,
      (error: Error) => error,
    );
    const conflicts = failure ? await parseConflicts(this.root, await this.git(['ls-files', '-z', '--unmerged'])) : [];
    if (failure && conflicts.length === 0) throw failure;
    await this.startFrom({
      parents: since ? [this.start] : [this.start, commit],
      tree: await this.treeWith(conflicts),
      conflicts,
    });
    return conflicts.map(({ name }) => name);
  }

  /** Takes up the files of an earlier checkout of the same commit. */
  async restore(baseline: Baseline): Promise<void> {
    await this.git(['read-tree', '--reset', '-u', '--no-recurse-submodules', baseline.tree]);
    await this.startFrom(baseline);
  }

  async unresolved(): Promise<Conflict[]> {
    const { conflicts } = this.baseline;
    const open = await Promise.all(conflicts.map((conflict) => isUnresolved(this.root, conflict)));
    return conflicts.filter((_, at) => open[at]);
  }

  changedFiles(): Promise<string[]> {
    return this.list(['diff', '-z', '--name-only', '--ignore-submodules', this.start]);
  }

  /**
   * A commit of the tree, or the starting commit when nothing has changed. It moves no branch, and its parents are
   * those that the orchestrator knows, whatever an agent did to HEAD.
   */
  async commit(message: string, tree = this.baseline.tree): Promise<string> {
    const { parents } = this.baseline;
    if (parents.length === 1 && tree === (await this.context.repository.treeOf(this.start))) return this.start;
    const args = ['commit-tree', '--no-gpg-sign', tree, ...parents.flatMap((parent) => ['-p', parent])];
    return this.git(args, { input: `${message}\n` });
  }

  async remove(): Promise<void> {
    // The notes go first, so that no later start takes half a checkout for work.
    await rm(this.notes, { recursive: true, force: true, maxRetries: 3 });
    await removeWorktree(this.context, this.root);
    // A stage's checkpoint leaves an index of the checkout, which nothing will read again.
    await new SnapshotStore(storageOf(this.context), this.context.session.host.env, 'backlog').forgetIndex(this.root);
  }

  git(args: string[], options: Partial<GitOptions> = {}): Promise<string> {
    return this.context.repository.git(args, { cwd: this.root, ...options });
  }

  async list(args: string[], options?: Partial<GitOptions>): Promise<string[]> {
    return (await this.git(args, options)).split('\0').filter(Boolean);
  }

  private async checkOut({ commit, base }: CheckoutRequest): Promise<void> {
    const { repository, session } = this.context;
    const { folder } = session.host;
    claimStore(storageOf(this.context), realPath(folder, folder));
    mkdirSync(this.notes, { recursive: true, mode: 0o700 });
    await repository.git(['worktree', 'add', '-q', '--no-checkout', '--detach', this.root, commit]);
    const own = await this.git(['rev-parse', '--absolute-git-dir']);
    const theirs = (await repository.git(['rev-parse', '--git-dir', '--git-common-dir'])).split('\n');
    for (const name of KEY_FOLDERS) {
      const keys = theirs.map((place) => path.resolve(folder, place, name)).find(isFolder);
      if (keys) await cp(keys, path.join(own, name), { recursive: true, dereference: true });
    }
    // What is judged is the whole tree. But a partial clone would have to download it.
    const patterns = path.join(own, 'info', 'sparse-checkout');
    const promisor = ['config', '--get-regexp', '^(remote\\..*\\.promisor|extensions\\.partialclone)$'];
    const staysSparse = existsSync(patterns) && Boolean(await repository.ask(promisor));
    if (!staysSparse) await rm(patterns, { force: true });
    await this.git(['reset', '-q', '--hard', '--no-recurse-submodules']);
    if (staysSparse && base) await this.checkOutChanges(base);
    mkdirSync(this.folder, { recursive: true });
    await this.startFrom({ parents: [commit], tree: await repository.treeOf(commit), conflicts: [] });
  }

  private async checkOutChanges(base: string): Promise<void> {
    const changes = ['diff', '-z', '--name-only', '--no-renames', '--diff-filter=d', `${base}...HEAD`];
    const input = await this.context.repository.ask(changes, { cwd: this.root });
    if (input) await this.git(['checkout-index', '-f', '--ignore-skip-worktree-bits', '-z', '--stdin'], { input });
  }

  private async startFrom(baseline: Baseline): Promise<void> {
    const { host, signal } = this.context.session;
    this.baseline = baseline;
    for (const conflict of baseline.conflicts) await layVersions(this.root, conflict, host.env);
    // After a stop, a checkout is only made to merge in.
    if (!signal.aborted) this.problems = await fillSubmodules(this.root, this.source, { env: host.env, signal });
  }

  /** The index as a tree, with each conflict as git has left it on disk. The index itself keeps them open. */
  private async treeWith(conflicts: Conflict[]): Promise<string> {
    if (conflicts.length === 0) return this.git(['write-tree']);
    const index = path.join(this.notes, 'merge-index');
    await cp(path.resolve(this.root, await this.git(['rev-parse', '--git-path', 'index'])), index);
    const names = (some: Conflict[]) => some.map(({ name }) => `${name}\0`).join('');
    await this.git(['update-index', '--force-remove', '-z', '--stdin'], { index, input: names(conflicts) });
    const input = names(conflicts.filter(({ name }) => !isFolder(path.join(this.root, name))));
    await this.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { index, input });
    for (const { name, ours, theirs } of conflicts) {
      const { mode, id } = ours ?? theirs ?? {};
      if (mode === SUBMODULE_MODE)
        await this.git(['update-index', '--add', '--replace', '--cacheinfo', `${mode},${id},${name}`], { index });
    }
    return this.git(['write-tree'], { index });
  }
}

async function removeWorktree({ repository, session }: BuildContext, root: string): Promise<void> {
  await rm(root, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) =>
    session.watcher.say(`${root} could not be removed: ${messageOf(error)}`),
  );
  // Twice, for one that is still locked because its creation was cut short.
  await repository.ask(['worktree', 'remove', '--force', '--force', root]);
}
