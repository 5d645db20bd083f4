import { existsSync, lstatSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rm, stat, utimes } from 'node:fs/promises';
import path from 'node:path';
import { git, NO_HOOKS, tryGit } from '../git/git';
import { isInside } from '../paths/paths';
import { folderStorage } from '../paths/storage';
import { nearest } from './boundaries';
import { writeGitWrapper } from './git-wrapper';
import { configuredPath, gitFolders, type Confinement, type PathRule } from './path-rules';

/** With more pathspecs than this, git lists all files faster than it matches each. */
const MOST_PATHSPECS = 100;

export interface GitView {
  /** Path rules to apply after all others. */
  pathRules: PathRule[];
  /** A folder to put first on the PATH. */
  programs?: string;
  release(): void;
}

const PLAIN: GitView = { pathRules: [], release: () => undefined };

/** The files that git lists at or below the places, and perhaps others. */
export async function listedAt(
  places: readonly string[],
  command: string[],
  { checkout: cwd, env }: Pick<Confinement, 'checkout' | 'env'>,
): Promise<string[]> {
  if (places.length === 0) return [];
  const only = places.length > MOST_PATHSPECS ? [] : places;
  const args = [...NO_HOOKS, '--literal-pathspecs', ...command, '-z', '--', ...only];
  // Where there is no git, nothing is tracked.
  const names = await tryGit(args, { cwd, env }).catch(() => undefined);
  return (names ?? '').split('\0').flatMap((name) => (name ? path.resolve(cwd, name) : []));
}

/** Makes git find the tracked files that rules hide unchanged: neither deleted, nor with their uncommitted text. */
export async function gitView(
  pathRules: PathRule[],
  confinement: Confinement,
  shown: readonly string[],
): Promise<GitView> {
  const { denied, checkout } = confinement;
  if (!denied || denied.git === 'unused') return PLAIN;
  if (denied.git === 'writes') {
    const open = shown.map((place) => configuredPath(place, confinement));
    const visibleToGit = new Set(denied.visibleToGit.filter((file) => !open.some((place) => isInside(place, file))));
    const changed = await listedAt([...visibleToGit], ['diff-files', '--name-only', '--relative'], confinement);
    const edited = changed.filter((file) => visibleToGit.has(file) && existsSync(file) && lstatSync(file).isFile());
    return edited.length === 0 ? PLAIN : withCopies(confinement, (folder) => asStaged(edited, folder, confinement));
  }
  // Seatbelt hides only a file's data, so git finds it in place.
  if (process.platform !== 'linux' && denied.git === 'reads') return PLAIN;
  const hidden = new Map(pathRules.map((pathRule) => [pathRule.path, pathRule.hidden]));
  const places = denied.read.map((one) => one.path).filter((one) => isInside(checkout, one) && nearest(hidden, one));
  const tracked = (await listedAt(places, ['ls-files'], confinement)).filter((file) => nearest(hidden, file));
  if (tracked.length === 0) return PLAIN;
  if (denied.git === 'mixed') return wrapGitToSkip(tracked, confinement);
  return withCopies(confinement, (folder) => indexWithout(tracked, folder, confinement));
}

/** Wraps git so that it skips the files, which must stay hidden from the line's other programs. */
async function wrapGitToSkip(files: string[], confinement: Confinement): Promise<GitView> {
  const { checkout: cwd, env } = confinement;
  const own = (await gitFolders(cwd, env))?.own;
  // A skip-worktree mark that the user set has to stay.
  const tagged = await git([...NO_HOOKS, 'ls-files', '-t', '-z'], { cwd, env });
  const marked = new Set(
    tagged.split('\0').flatMap((line) => (line[0] === 'S' ? path.resolve(cwd, line.slice(2)) : [])),
  );
  const unmarked = files.filter((file) => !marked.has(file));
  if (!own || unmarked.length === 0) return PLAIN;
  const programs = await writeGitWrapper(unmarked, own, confinement);
  return { pathRules: [], programs, release: () => remove(programs) };
}

function remove(folder: string): void {
  rm(folder, { recursive: true, force: true }).catch(() => undefined);
}

async function withCopies(
  { env, mainFolder }: Confinement,
  make: (folder: string) => Promise<PathRule[]>,
): Promise<GitView> {
  const parent = path.join(folderStorage(env, mainFolder), 'git-views');
  await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(parent + path.sep);
  const release = () => remove(folder);
  try {
    return { pathRules: await make(folder), release };
  } catch (error) {
    release();
    throw error;
  }
}

/** Git that writes needs the real index, so each edited file is covered with what the index has for it. */
async function asStaged(files: string[], folder: string, { checkout: cwd, env }: Confinement): Promise<PathRule[]> {
  const inner = await git(['rev-parse', '--show-prefix'], { cwd, env });
  const input = files.map((file) => `${path.relative(cwd, file)}\0`).join('');
  // checkout-index fails for a file in conflict, which then has no stand-in and cannot be read.
  await tryGit([...NO_HOOKS, 'checkout-index', `--prefix=${folder}/`, '-z', '--stdin'], { cwd, env, input });
  return files.map((file) => {
    const copy = path.join(folder, inner, path.relative(cwd, file));
    const isFile = lstatSync(copy, { throwIfNoEntry: false })?.isFile();
    return { path: file, writable: false, hidden: true, standIn: isFile ? copy : undefined };
  });
}

/** Git that only reads gets a copy of the index that tells it not to look at the files. */
async function indexWithout(files: string[], folder: string, { checkout: cwd, env }: Confinement): Promise<PathRule[]> {
  const own = (await gitFolders(cwd, env))?.own;
  if (!own) return [];
  const [real, index] = [path.join(own, 'index'), path.join(folder, 'index')];
  // Git goes by the index's time to tell which files may have changed since.
  const { atime, mtime } = await stat(real);
  await copyFile(real, index);
  await utimes(index, atime, mtime);
  const input = files.map((file) => `${path.relative(cwd, file)}\0`).join('');
  const skip = ['-c', 'core.splitIndex=false', 'update-index', '--skip-worktree', '-z', '--stdin'];
  await tryGit([...NO_HOOKS, ...skip], { cwd, env, input, index });
  return [{ path: real, writable: false, hidden: true, standIn: index }];
}
