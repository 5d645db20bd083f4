import { existsSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { NO_HOOKS, tryGitSync } from '../workspace/git/git';
import { isFolder, realPath } from '../workspace/paths/paths';
import type { Environment } from '../workspace/paths/storage';
import { upwardsFrom } from '../workspace/sandbox/boundaries';
import type { Sweep } from './access';
import { boundariesIn, entriesOf, type Search } from './denied-paths';
import { expand, matchesOf } from './shell-paths';

interface Reached {
  root: string;
  /** What is copied or moved there. */
  source?: string;
}

/** The first closed path that a command would reach, going by the files as they are now. */
export function firstSwept(sweep: Sweep, search: Search, env: Environment): string | undefined {
  let listed: Set<string> | undefined;
  const isListed = (file: string) =>
    !sweep.listings || [...upwardsFrom(file)].some((place) => (listed ??= listedByGit(sweep, env)).has(place));
  for (const { root, source } of rootsOf(sweep, search)) {
    const isWanted = hasWantedName(sweep, root);
    if (sweep.shallow || !isFolder(source ?? root)) {
      if (search.isClosed(root) && isWanted(root)) return root;
      continue;
    }
    for (const found of boundariesIn(root, search)) {
      if (!found?.closed) continue;
      // A copy makes what its source holds. Any other command finds what is there.
      const model = source ? path.join(source, path.relative(root, found.path)) : found.path;
      for (const name of existsSync(model) ? namesIn(model) : []) {
        const file = path.join(found.path, name);
        if (isWanted(file) && isListed(file) && search.isClosed(file)) return file;
      }
      if (sweep.listings) listed ??= listedByGit(sweep, env);
    }
  }
  // Git also brings back files that are not there now.
  const absent = sweep.targets ? [] : [...(listed ?? [])].filter((file) => !existsSync(file));
  return absent.find(search.isClosed);
}

function rootsOf({ folder, targets, sources }: Sweep, { places }: Search): Reached[] {
  const roots = targets?.flatMap((word) => expand(folder, word, Infinity)) ?? [places.workspace];
  if (!sources) return roots.map((root) => ({ root }));
  const written = sources.flatMap((word) => matchesOf(folder, word));
  return roots.flatMap((target) =>
    written.map((text) => ({
      root: isFolder(target) ? realPath(target, `./${path.basename(text)}`) : target,
      source: realPath(folder, text),
    })),
  );
}

/** The place itself, as an empty name, and everything below it. */
function* namesIn(place: string): Generator<string> {
  yield '';
  const folders = [''];
  for (const folder of folders) {
    for (const entry of entriesOf(path.join(place, folder))) {
      yield path.join(folder, entry.name);
      if (entry.isDirectory()) folders.push(path.join(folder, entry.name));
    }
  }
}

function hasWantedName({ names, except = [] }: Sweep, root: string): (file: string) => boolean {
  const matcher = (glob: string) => (glob ? picomatch(glob, { dot: true, nocase: true, posix: true }) : () => false);
  const [wanted, unwanted] = [names?.map((globs) => globs.map(matcher)), except.map(matcher)];
  return (file) => {
    const below = path.relative(root, file).split(path.sep).filter(Boolean);
    if (below.some((name) => unwanted.some((matches) => matches(name)))) return false;
    const isWanted = (name: string) => wanted?.some((all) => all.every((matches) => matches(name))) ?? true;
    return [path.basename(root), ...below].some(isWanted);
  };
}

function listedByGit({ kind, folder: cwd, listings = [] }: Sweep, env: Environment): Set<string> {
  const ask = (args: string[]) => tryGitSync([...NO_HOOKS, '-c', 'diff.relative=false', ...args], { cwd, env });
  const top = ask(['rev-parse', '--show-toplevel']);
  // Outside a repository a search reads everything, and git changes nothing.
  if (top === undefined) return new Set(kind === 'read' ? upwardsFrom(cwd) : []);
  // A diff fails for a name that git does not know yet, and a listing for its length.
  const names = listings.flatMap((args) => (ask(args) ?? (args[0] === 'diff' ? '' : '.')).split('\0'));
  return new Set(names.filter(Boolean).map((name) => path.resolve(top, name)));
}
