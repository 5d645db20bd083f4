import path from 'node:path';
import picomatch from 'picomatch';
import { Refusal } from '../protocol/errors';
import { isFolder, toPosix } from './paths';

// The globs of `files` know only `*`, `?`, `**` and `{a,b}`, for which overlap can be decided exactly. Brackets and
// parentheses are literal, as in `app/(shop)/[id]/page.tsx`. A glob covers what is below its matches, and letter case
// is ignored, as it is on some file systems.

const MOST_ALTERNATIVES = 64;
const LONGEST_GLOB = 300;
const HAS_EXTENSION = /[^/]\.[^/]+$/;

export function normalizeGlob(glob: string, workspace: string): string {
  const relative = toPosix(path.isAbsolute(glob) ? path.relative(workspace, glob) : path.normalize(glob)).replace(
    /\/$/,
    '',
  );
  if (/^(?:\.\.(?:\/|$)|!)/.test(relative)) throw new Refusal(`${glob} is not a glob inside the working folder.`);
  if (relative.length > LONGEST_GLOB) throw new Refusal(`A glob can have at most ${LONGEST_GLOB} characters.`);
  alternatives(relative);
  if (relative === '' || relative === '.') return '**';
  const isDottedFolder =
    HAS_EXTENSION.test(relative) && (glob.endsWith('/') || isFolder(path.join(workspace, relative)));
  return isDottedFolder ? `${relative}/**` : relative;
}

export function matchesGlobs(globs: readonly string[], file: string): boolean {
  const escaped = globs.flatMap(alternatives).map((glob) => glob.replace(/[()[\]!+@|]/g, '\\$&'));
  return (
    escaped.length > 0 &&
    picomatch.isMatch(file, [...escaped, ...escaped.map((glob) => `${glob}/**`)], { dot: true, nocase: true })
  );
}

/** Whether some path matches both. */
export function globsOverlap(first: string, second: string): boolean {
  const namesMeet = (a: string, b: string) => meet([...a], [...b], '*', (x, y) => x === y || x === '?' || y === '?');
  return segmentsOf(first).some((a) => segmentsOf(second).some((b) => meet(a, b, '**', namesMeet)));
}

/** Whether every path that `inner` matches is matched by one of `outer`. */
export function globCovers(outer: readonly string[], inner: string): boolean {
  const nameCovers = (a: string, b: string) =>
    b !== '**' && covers([...a], [...b], '*', (x, y) => x === y || (x === '?' && y !== '*'));
  return segmentsOf(inner).every((b) => outer.flatMap(segmentsOf).some((a) => covers(a, b, '**', nameCovers)));
}

function segmentsOf(glob: string): string[][] {
  // A last segment with an extension names files, which have nothing below them.
  return alternatives(glob.toLowerCase()).map((one) => (HAS_EXTENSION.test(one) ? one : `${one}/**`).split('/'));
}

/** The glob with its braces spelt out. */
export function alternatives(glob: string): string[] {
  let found = [glob];
  while (found.some((one) => /\{[^{}]*\}/.test(one))) {
    found = found.flatMap((one) => {
      const group = /\{([^{}]*)\}/.exec(one);
      return group?.[1]?.split(',').map((choice) => one.replace(group[0], () => choice)) ?? [one];
    });
    if (found.length > MOST_ALTERNATIVES) throw new Refusal(`${glob} has more than ${MOST_ALTERNATIVES} alternatives.`);
  }
  return found;
}

type Compare = (a: string, b: string) => boolean;

/** Whether two patterns, in which `star` stands for any run of items, match some sequence in common. */
function meet(a: string[], b: string[], star: string, same: Compare): boolean {
  return walk(a, b, (x, y) => (x === star || y === star ? 'either' : x !== undefined && y !== undefined && same(x, y)));
}

function covers(a: string[], b: string[], star: string, same: Compare): boolean {
  return walk(a, b, (x, y) => (x === star ? 'either' : x !== undefined && y !== undefined && same(x, y)));
}

/** Whether both lists can be used up, a step taking an item from each (true), from either, or being impossible. */
function walk(a: string[], b: string[], step: (x?: string, y?: string) => boolean | 'either'): boolean {
  const tried = new Set<string>();
  const from = (i: number, j: number): boolean => {
    if (i > a.length || j > b.length || tried.has(`${i} ${j}`)) return false;
    if (i === a.length && j === b.length) return true;
    tried.add(`${i} ${j}`);
    const move = step(a[i], b[j]);
    return move === 'either' ? from(i + 1, j) || from(i, j + 1) : move && from(i + 1, j + 1);
  };
  return from(0, 0);
}

/** The names or globs in a text, which commas outside braces or line ends part. */
export function splitList(text: string): string[] {
  return (text.match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}
