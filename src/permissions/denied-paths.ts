import { existsSync, readdirSync, type Dirent } from 'node:fs';
import path from 'node:path';
import type { Rule } from '../protocol/rules';
import { isFolder, isInside, realPath } from '../workspace/paths/paths';
import type { Boundary } from '../workspace/sandbox/boundaries';
import { OUTSIDE, type Access, type PathAccess } from './access';
import { isOutside } from './guarded-paths';
import { findRule, inMainFolder, matchesPath, matchesWildcard, type Places } from './match';
import { advance, END, formsOf, type Step } from './path-pattern';

/** A `**` does not search these. Their `package.json` or `cacert.pem` is not what a rule about the project means. */
const NOT_SEARCHED = new Set(['.git', 'node_modules', 'site-packages']);
/** A pattern that starts at `~` or `/` must not cost each command a search of the disk. */
const MOST_OUTER_FOLDERS = 200;

export interface Search {
  /** The rules at whose matches the answer can change. */
  rules: readonly Rule[];
  places: Places;
  isClosed: (file: string) => boolean;
}

export interface Found extends Boundary {
  /** Nothing is there yet. A `file` may also be meant as a folder. */
  missing?: 'folder' | 'file';
}

/** The rule of one source that answers for an access. */
export function decidingRule(rules: readonly Rule[], access: Access, places: Places): Rule | undefined {
  const about = rules.filter((rule) => rule.subject === OUTSIDE);
  const applies = about.length > 0 && 'path' in access && isOutside(access, places);
  const last = applies ? about.findLast((rule) => matchesPath(rule, access.path, places)) : undefined;
  return last?.action === 'deny' ? last : findRule(rules, access, places);
}

/** The access for a shell command that reads or writes a file. */
export function pathAccess(kind: PathAccess['kind'], file: string): PathAccess {
  return { kind, path: file, via: kind === 'edit' ? 'write' : undefined };
}

/** One source's rules about such paths, from the first with that action on. The others are its exceptions. */
export function pathRules(rules: readonly Rule[], kind: PathAccess['kind'], action: Rule['action']): Rule[] {
  const subjects = kind === 'edit' ? ['edit', 'write'] : ['read'];
  const about = rules.filter(
    ({ subject }) => subject === OUTSIDE || subjects.some((one) => matchesWildcard(subject, one)),
  );
  const first = about.findIndex((rule) => rule.action === action);
  return first < 0 ? [] : about.slice(first);
}

interface Start {
  folder: string;
  steps: Step[];
  isFolder?: boolean;
}

/**
 * The root and the places below it at which a rule begins to match, each with its answer. Only the folders that a
 * pattern can lead through are read, and after each of them comes `undefined`, so that the caller can pause.
 */
export function* boundariesIn(root: string, search: Search): Generator<Found | undefined> {
  const atRoot: Step[] = [];
  const below: Start[] = [];
  for (const { leaves, ...start } of startsOf(search)) {
    for (const seenAs of new Set([root, leaves ? inMainFolder(root, search.places) : root])) {
      if (isInside(start.folder, seenAs)) atRoot.push(...stepsAt(seenAs, start));
      else if (isInside(seenAs, start.folder)) {
        below.push({ ...start, folder: path.join(root, path.relative(seenAs, start.folder)) });
      }
    }
  }
  yield judged(root, search);
  yield* walk([{ folder: root, steps: atRoot }, ...below], search, () => true);
}

/** `boundariesIn` for the paths that rules name outside the `roots`. */
export function* boundariesOutside(roots: readonly string[], search: Search): Generator<Found | undefined> {
  const isOuter = (folder: string) => !roots.some((root) => isInside(root, folder));
  for (const start of startsOf(search).filter(({ folder, base }) => base !== '' && isOuter(folder))) {
    let left = MOST_OUTER_FOLDERS;
    yield* walk([start], search, (folder) => isOuter(folder) && left-- > 0);
  }
}

function startsOf({ rules, places: { workspace, mainFolder } }: Search) {
  const forms = rules.filter(({ pattern }) => pattern !== '*').flatMap(formsOf);
  return forms.flatMap(({ base, first, isFolder, leavesWorkspace: leaves }) => {
    const folders = new Set([workspace, mainFolder].map((root) => (base ? realPath(root, base) : root)));
    return [...folders].map((folder) => ({ folder, steps: [first], isFolder, base, leaves }));
  });
}

function stepsAt(inner: string, { folder, steps }: Start): Step[] {
  const names = path.relative(folder, inner).split(path.sep).filter(Boolean);
  return names.reduce((before, name) => advance(before, name, NOT_SEARCHED.has(name)), steps);
}

function* walk(starts: Start[], search: Search, mayRead: (folder: string) => boolean): Generator<Found | undefined> {
  const hasExceptions = new Set(search.rules.map(({ action }) => action)).size > 1;
  const queue = [...starts];
  for (const { folder, steps, isFolder: meantAsFolder } of queue) {
    const found = steps.some((step) => step.takesAll) ? judged(folder, search, meantAsFolder) : undefined;
    yield found;
    const open = steps.filter((step) => step !== END);
    if (open.length === 0 || (found?.closed && !hasExceptions) || !mayRead(folder)) continue;
    for (const entry of entriesOf(folder)) {
      const next = advance(open, entry.name, NOT_SEARCHED.has(entry.name));
      if (entry.isDirectory() && next.length > 0) queue.push({ folder: path.join(folder, entry.name), steps: next });
      else if (next.includes(END)) yield judged(realPath(folder, `./${entry.name}`), search);
    }
  }
}

/** Whether a path is closed. A folder has the answer of a file in it that no other pattern names. */
function judged(place: string, { isClosed }: Search, meantAsFolder = false): Found {
  const missing = existsSync(place) ? undefined : meantAsFolder ? 'folder' : 'file';
  const holdsFiles = missing === 'folder' || isFolder(place);
  return { path: place, closed: isClosed(holdsFiles ? path.join(place, 'any file') : place), missing };
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // The path is no folder, or is another user's.
    return [];
  }
}
