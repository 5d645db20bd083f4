import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { Refusal } from '../protocol/errors';
import { withFileLock } from './files';
import { git, tryGit, tryGitSync, type GitOptions } from './git';
import type { Environment } from './storage';

/** Keeps git from running any program of the user's or the repository's. */
export const NO_HOOKS = ['-c', `core.hooksPath=${devNull}`, '-c', 'core.fsmonitor=false'];

const InnerGlob = z
  .string()
  .trim()
  .min(1)
  .refine((glob) => !/^(?:[/~]|\w:)|(?:^|\/)\.\.(?:\/|$)/.test(glob), 'Give a glob inside the folder, such as .env');

/** The configuration's `worktree`. */
export const WorktreeSettings = z
  .object({
    /** Ignored files to take along. */
    copy: z.array(InnerGlob).default([]),
    setup: z.string().trim().optional(),
    /** In seconds. */
    setup_timeout: z.number().positive().max(86_400).default(600),
  })
  .prefault({});

const UNUSED_SUFFIX = '.unused';

export interface Layout {
  /** The root of the repository's checkout, or the folder itself where there is none. */
  top: string;
  /** The folder within `top`: empty, or ending in a slash. */
  prefix: string;
  /** The repository's own ignore file. Absent where there is no repository. */
  exclude?: string;
}

/** A folder belongs to a repository only if its last commit holds the folder: a home folder is often one, too. */
export function layoutOf(folder: string, env: Environment): Layout {
  const answer = tryGitSync(['rev-parse', '--show-prefix', '--git-path', 'info/exclude', 'HEAD:./'], {
    cwd: folder,
    env,
  });
  if (answer === undefined) return { top: folder, prefix: '' };
  const [prefix = '', exclude = ''] = answer.split('\n');
  return { top: path.resolve(folder, prefix.replace(/[^/]+/g, '..')), prefix, exclude: path.resolve(folder, exclude) };
}

/**
 * Makes `root` an empty checkout of the commit that `cwd` is on, with no branch; or, outside a repository, a plain
 * folder. It counts as unused, and may be removed at any time, until `markUsed`.
 */
export async function createCheckout(root: string, source: GitOptions): Promise<void> {
  await removeIfUnused(root, source);
  if (existsSync(root)) throw new Refusal(`${root} is in the way, and may hold work. Move it, then try again.`);
  markUnused(root);
  if (!layoutOf(source.cwd, source.env).exclude) return void (await mkdir(root));
  const add = ['worktree', 'add', '--force', '--detach', '--no-checkout', root, 'HEAD'];
  await withWorktreeList(root, () => git([...NO_HOOKS, ...add], source));
  await git([...NO_HOOKS, 'reset', '--quiet'], { ...source, cwd: root });
}

export function markUsed(root: string): void {
  rmSync(root + UNUSED_SUFFIX, { force: true });
}

export function markUnused(root: string): void {
  mkdirSync(path.dirname(root), { recursive: true });
  writeFileSync(root + UNUSED_SUFFIX, '');
}

/** The only way in which a checkout is removed, so one that was never marked is safe whatever the journal says. */
export async function removeIfUnused(root: string, { cwd, env }: GitOptions): Promise<void> {
  if (!existsSync(root + UNUSED_SUFFIX)) return;
  await rm(root, { recursive: true, force: true, maxRetries: 3 });
  // Not `prune`, which would also forget the user's own worktrees on a disk that is unplugged.
  await withWorktreeList(root, () => tryGit([...NO_HOOKS, 'worktree', 'remove', '-f', '-f', root], { cwd, env }));
  markUsed(root);
}

/** The checkout that a name in the folder of worktrees belongs to. */
export function checkoutNamedBy(name: string): string {
  return name.endsWith(UNUSED_SUFFIX) ? name.slice(0, -UNUSED_SUFFIX.length) : name;
}

/** Git fails when it reads a worktree that another git is still registering. */
function withWorktreeList<T>(root: string, work: () => Promise<T>): Promise<T> {
  return withFileLock(path.dirname(root), work);
}
