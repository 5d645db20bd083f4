import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { Refusal } from '../../protocol/errors';
import type { Environment } from '../paths/storage';
import { NO_HOOKS, tryGit, tryGitSync, type GitOptions } from './git';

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
    /** The set-up command's time limit, in seconds. */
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
const ASK_LAYOUT = ['rev-parse', '--show-prefix', '--git-path', 'info/exclude', 'HEAD:./'];

/** Where a folder lies in its repository. Not cached, since a command may create the repository or its first commit. */
export async function readLayout(folder: string, env: Environment): Promise<Layout> {
  return parseLayout(folder, await tryGit(ASK_LAYOUT, { cwd: folder, env }).catch(() => undefined));
}

/** `readLayout` for a caller that cannot wait. It blocks the event loop while git runs. */
export function layoutOf(folder: string, env: Environment): Layout {
  return parseLayout(folder, tryGitSync(ASK_LAYOUT, { cwd: folder, env }));
}

function parseLayout(folder: string, answer: string | undefined): Layout {
  if (answer === undefined) return { top: folder, prefix: '' };
  const [prefix = '', exclude = ''] = answer.split('\n');
  return { top: path.resolve(folder, prefix.replace(/[^/]+/g, '..')), prefix, exclude: path.resolve(folder, exclude) };
}

/** Makes `root` an empty folder. It counts as unused, and may be removed at any time, until `markUsed`. */
export async function createCheckout(root: string, source: GitOptions): Promise<void> {
  await removeIfUnused(root, source);
  if (existsSync(root)) throw new Refusal(`${root} is in the way, and may hold work. Move it, then try again.`);
  markUnused(root);
  await mkdir(root);
}

export function markUsed(root: string): void {
  rmSync(root + UNUSED_SUFFIX, { force: true });
}

export function markUnused(root: string): void {
  mkdirSync(path.dirname(root), { recursive: true });
  writeFileSync(root + UNUSED_SUFFIX, '');
}

/**
 * Removes a checkout that is marked unused. Nothing else removes one, so unmarked work is safe whatever the journal
 * says.
 */
export async function removeIfUnused(root: string, { cwd, env }: GitOptions): Promise<void> {
  if (!existsSync(root + UNUSED_SUFFIX)) return;
  await rm(root, { recursive: true, force: true, maxRetries: 3 });
  // An older run's checkout may be a worktree of the user's repository. `prune` would also drop the user's on an
  // unplugged disk.
  await tryGit([...NO_HOOKS, 'worktree', 'remove', '-f', '-f', root], { cwd, env });
  markUsed(root);
}

/** The checkout that a name in the folder of worktrees belongs to. */
export function checkoutNamedBy(name: string): string {
  return name.endsWith(UNUSED_SUFFIX) ? name.slice(0, -UNUSED_SUFFIX.length) : name;
}
