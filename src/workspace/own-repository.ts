import { existsSync } from 'node:fs';
import { appendFile, copyFile, mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../protocol/errors';
import { git, NO_CONVERSION, NO_HOOKS, tryGit, type GitOptions } from './git';
import { isFolder, toPosix } from './paths';

/** The commit that holds what the checkout last took over from its parent. */
const START = 'refs/swarm/start';
const NO_PUSH = "A worktree's commits hold the user's uncommitted files, so they are not pushed.";
const AUTHOR = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Swarm'],
    [`GIT_${role}_EMAIL`, 'swarm@localhost'],
  ]),
);

type Call = Pick<GitOptions, 'env' | 'signal'>;

/**
 * The git repository of an agent's worktree. It reads the user's objects, and shares no ref, stash or setting that
 * could be written. Its HEAD holds the files that it started with, so git never takes those for changes to discard.
 */
export class OwnRepository {
  private readonly folder: string;

  constructor(
    private readonly root: string,
    private readonly call: Call,
  ) {
    this.folder = path.join(root, '.git');
  }

  /** False for a plain copy, and for a worktree of the user's own repository. */
  get exists(): boolean {
    return isFolder(this.folder);
  }

  /** Call it when the files are there. `source` is a folder in the user's repository. */
  async create(source: string): Promise<void> {
    const options = { ...this.call, cwd: source };
    const [facts, refs, identity] = await Promise.all([
      git(['rev-parse', '--show-object-format', 'HEAD', '--symbolic-full-name', 'HEAD'], options),
      git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/tags'], options),
      tryGit(['config', '--get-regexp', '^user\\.(name|email)$'], options),
    ]);
    const [format = '', commit = '', branch = ''] = facts.split('\n');
    const init = ['init', '--quiet', '--template=', `--object-format=${format}`];
    await git([...NO_HOOKS, ...init], { ...this.call, cwd: this.root, variables: { GIT_DEFAULT_REF_FORMAT: 'files' } });
    const shared = await this.connect(source);
    await this.write('HEAD', branch === 'HEAD' ? `${commit}\n` : `ref: ${branch}\n`);
    await this.write('packed-refs', refs && `${refs}\n`);
    await this.write('info/attributes', NO_CONVERSION);
    // For a remote with a push address of its own, which git does not rewrite.
    await this.write('hooks/pre-push', `#!/bin/sh\necho "${NO_PUSH}" >&2\nexit 1\n`, 0o755);
    await appendFile(path.join(this.folder, 'config'), this.settings(identity));
    for (const name of ['shallow', 'info/exclude'].filter((one) => existsSync(path.join(shared, one)))) {
      await copyFile(path.join(shared, name), path.join(this.folder, name));
    }
    await this.git(['read-tree', 'HEAD']);
    await this.takeOver();
  }

  /** Points it at the user's repository, also after that has moved. Returns that repository's git folder. */
  async connect(source: string): Promise<string> {
    const shared = path.resolve(source, await git(['rev-parse', '--git-common-dir'], { ...this.call, cwd: source }));
    await this.write('objects/info/alternates', `${toPosix(path.join(shared, 'objects'))}\n`);
    await this.git(['config', '--local', 'include.path', toPosix(path.join(shared, 'config'))]);
    return shared;
  }

  /** Commits files that now hold the parent's work: these, or all. Ignored ones stay out. */
  async takeOver(names?: string[]): Promise<void> {
    if (!this.exists) return;
    if (names) {
      const wanted = new Set(names);
      const seen = await this.git(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
      const input = seen.split('\0').flatMap((name) => (wanted.has(name) ? `${name}\0` : []));
      await this.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], input.join(''));
    } else await this.git(['add', '--all']);
    await this.commit();
  }

  /** The files of the starting commit, and whether HEAD has left that commit behind. */
  async start(): Promise<{ names: Set<string>; left: boolean }> {
    const start = this.exists ? START : 'HEAD';
    const names = await this.git(['ls-tree', '-r', '-z', '--name-only', '--full-tree', start]).catch(() => '');
    const left = await this.git(['merge-base', '--is-ancestor', start, 'HEAD']).then(
      () => false,
      (error: unknown) => error instanceof Refusal,
    );
    return { names: new Set(names.split('\0')), left };
  }

  private async commit(): Promise<void> {
    const [tree, last] = await Promise.all([this.git(['write-tree']), this.git(['rev-parse', 'HEAD^{tree}'])]);
    if (tree !== last) {
      const message = 'Uncommitted work that this worktree started from';
      const commit = await this.git(['commit-tree', '--no-gpg-sign', '-p', 'HEAD', '-m', message, tree]);
      await this.git(['update-ref', 'HEAD', commit]);
    }
    await this.git(['update-ref', START, 'HEAD']);
  }

  /** They come after the user's own, and so win. */
  private settings(identity = ''): string {
    const user = [...identity.matchAll(/^user\.(\w+) (.*)$/gm)].map(
      ([, key, value]) => `${key} = ${JSON.stringify(value)}`,
    );
    return `[core]
bare = false
sparseCheckout = false
fsmonitor = false
hooksPath = ${JSON.stringify(toPosix(path.join(this.folder, 'hooks')))}
[url "worktrees-do-not-push://"]
pushInsteadOf = ""
[gc]
auto = 0
[maintenance]
auto = false
[user]
${user.join('\n')}
`;
  }

  private async write(name: string, text: string, mode?: number): Promise<void> {
    const file = path.join(this.folder, name);
    await mkdir(path.dirname(file), { recursive: true });
    await writeFile(file, text, { mode });
  }

  private git(args: string[], input?: string): Promise<string> {
    // Named outright, so that nothing an agent writes there can lead git to another configuration.
    const places = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: this.root,
      ...(this.exists && { GIT_COMMON_DIR: this.folder }),
    };
    const settings = ['core.compression=1', 'core.longpaths=true'].flatMap((setting) => ['-c', setting]);
    const options = { ...this.call, cwd: this.root, input, variables: { ...AUTHOR, ...places } };
    return git([...NO_HOOKS, ...settings, ...args], options);
  }
}
