import { chmodSync, cpSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { tryGitSync } from '../git/git';
import { isInside, syncLinkStatOf } from '../paths/paths';
import type { Environment } from '../paths/storage';
import { upwardsFrom } from './boundaries';
import { isPlaceholder } from './placeholders';

// Project generators refuse a folder with placeholders in it. So in a folder with no project yet there are none, and
// what a command makes under a protected name is taken out when it ends.

/** What generators accept in a folder that they call empty. */
const NO_PROJECT = /^(?:\.|readme|licen[cs]e|docs$|mkdocs\.yml$|thumbs\.db$)|\.(?:iml|log)$/i;
/** The settings of `git init` and `git clone`, none of which names a program. */
const PLAIN_SETTING =
  /^(?:core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks)|extensions\.(?:objectformat|refstorage)|user\.(?:name|email)|remote\..*\.(?:url|fetch)|branch\..*\.(?:remote|merge))$/;

export interface NewFolder {
  /** Where files that are taken out go. */
  aside: string;
  /** Whether a file is known to be another's work. */
  isSpared: (file: string) => boolean;
}

export function holdsNoProject(folder: string): boolean {
  return namesIn(folder).every((name) => NO_PROJECT.test(name));
}

/** Moves what has appeared at the places aside. Returns the files, relative to the checkout. */
export function setAside(places: string[], checkout: string, env: Environment, folder: NewFolder): string[] {
  const appeared = [...new Set(places.filter(syncLinkStatOf).map((place) => firstLinkTo(place, checkout) ?? place))];
  const taken = appeared.filter((place) => place !== path.join(checkout, '.git') || !isPlainRepository(place, env));
  const files = [...new Set(taken.flatMap(filesAt))].filter((file) => !folder.isSpared(file));
  for (const file of files) {
    const stats = syncLinkStatOf(file);
    const copy = path.join(folder.aside, path.relative(checkout, file));
    if (stats?.isFile() || stats?.isSymbolicLink()) cpSync(file, copy, { verbatimSymlinks: true });
    rmSync(file, { force: true });
  }
  if (files.length > 0) taken.forEach(removeEmptyFolders);
  return files.map((file) => path.relative(checkout, file));
}

/** A link on the way to a place leads to files that are not the command's, so the link is what goes. */
function firstLinkTo(place: string, checkout: string): string | undefined {
  return [...upwardsFrom(place)].findLast((step) => isInside(checkout, step) && syncLinkStatOf(step)?.isSymbolicLink());
}

/** Whether a repository, such as a generator makes, has nothing that makes git run a program. */
function isPlainRepository(folder: string, env: Environment): boolean {
  const at = (name: string) => path.join(folder, name);
  if (!syncLinkStatOf(folder)?.isDirectory() || !syncLinkStatOf(at('config'))?.isFile()) return false;
  if (['commondir', 'config.worktree', 'modules', 'worktrees'].some((name) => syncLinkStatOf(at(name)))) return false;
  if (!filesAt(at('hooks')).every((hook) => hook.endsWith('.sample'))) return false;
  const names = tryGitSync(['config', '--file', at('config'), '--name-only', '--list'], { cwd: '/', env });
  return names?.split('\n').every((name) => PLAIN_SETTING.test(name)) ?? false;
}

function filesAt(place: string): string[] {
  const stats = syncLinkStatOf(place);
  // The command may have taken its owner's rights away.
  const needed = stats?.isDirectory() ? 0o700 : 0o400;
  if (stats && !stats.isSymbolicLink() && (stats.mode & needed) !== needed) chmodSync(place, stats.mode | needed);
  if (!stats?.isDirectory()) return stats ? [place] : [];
  return namesIn(place).flatMap((name) => filesAt(path.join(place, name)));
}

function removeEmptyFolders(place: string): void {
  if (!syncLinkStatOf(place)?.isDirectory()) return;
  for (const name of namesIn(place)) removeEmptyFolders(path.join(place, name));
  if (namesIn(place).length === 0 && !isPlaceholder(place)) rmdirSync(place);
}

function namesIn(folder: string): string[] {
  return syncLinkStatOf(folder) ? readdirSync(folder) : [];
}
