import { readdirSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { isFolder, realPath } from '../workspace/paths';
import type { Word } from './shell-syntax';

const MOST_MATCHES = 200;

export const namesPaths = (word: Word) => word.literal || word.glob;

/** The real path of a word or, when its last part is a pattern, those of the files that it matches now. */
export function expand(folder: string, { text, glob }: Word): string[] {
  const file = realPath(folder, text);
  return glob ? namesMatching(file).map((name) => realPath(path.dirname(file), `./${name}`)) : [file];
}

/** Where a copy or a move puts its sources: under their own names if the target is a folder. */
export function landings(folder: string, target: Word, sources: Word[]): string[] {
  const names = sources.flatMap(({ text, glob }) =>
    glob ? namesMatching(realPath(folder, text)) : path.basename(text),
  );
  return expand(folder, target).flatMap((place) =>
    target.text.endsWith('/') || isFolder(place) ? names.map((name) => realPath(place, `./${name}`)) : place,
  );
}

/** The pattern stands for itself when it matches nothing, or more than are listed. */
function namesMatching(file: string): string[] {
  const pattern = path.basename(file);
  try {
    const matches = picomatch(pattern);
    const names = readdirSync(path.dirname(file)).filter((name) => matches(name));
    return names.length > 0 && names.length <= MOST_MATCHES ? names : [pattern, ...names.slice(0, MOST_MATCHES)];
  } catch {
    return [pattern];
  }
}
