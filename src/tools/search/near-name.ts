import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { distance } from 'fastest-levenshtein';
import { Refusal } from '../../protocol/errors';
import { displayPath, isInside, syncStatOf } from '../../workspace/paths/paths';
import { ripgrep } from '../../workspace/process/ripgrep';
import type { ToolContext } from '../context';
import { skeleton, spellOut } from '../differences';

const MOST_NAMED = 3;

/** The error for a path at which there is nothing. It names the nearest real one, or else gives the advice. */
export async function missingFileError(file: string, context: ToolContext, advice = ''): Promise<Refusal> {
  const { workspace, mayShow } = context;
  const shown = displayPath(workspace, file);
  const respelt = await respell(file);
  const near = (respelt ? [respelt] : await sameNameElsewhere(file, context)).filter((one) => mayShow(one, file));
  const names = near.slice(0, MOST_NAMED).map((one) => displayPath(workspace, one));
  const [name = ''] = names;
  const difference = skeleton(name) === skeleton(shown) ? spellOut(name, shown) : '';
  const hint = name ? `Did you mean ${names.join(' or ')}? ${difference}` : advice;
  return new Refusal(`${shown} does not exist. ${hint}`.trim());
}

/** The path with each name that is not there replaced by the nearest in its folder. */
async function respell(file: string): Promise<string | undefined> {
  if (syncStatOf(file)) return file;
  const folder = path.dirname(file) === file ? undefined : await respell(path.dirname(file));
  if (!folder) return undefined;
  const given = path.basename(file);
  const [best] = (await readdir(folder).catch(() => []))
    .map((name) => ({ name, typos: name === given ? -1 : typosBetween(name, given) }))
    .filter(({ typos }) => typos <= Math.min(2, given.length / 4))
    .sort((a, b) => a.typos - b.typos);
  return best && path.join(folder, best.name);
}

function typosBetween(real: string, given: string): number {
  const [a, b] = [plain(real), plain(given)];
  // A wrong or missing extension counts as one typo.
  return Math.min(distance(a, b), path.parse(a).name === path.parse(b).name ? 1 : Infinity);
}

/** A name without case, accents or punctuation. Models also drop or escape the brackets of a route's folder. */
function plain(name: string): string {
  return skeleton(name).replace(/[\\()[\]{}_-]/g, '');
}

/** The files and folders of that name elsewhere in the workspace, the nearest first. */
async function sameNameElsewhere(file: string, { workspace, signal }: ToolContext): Promise<string[]> {
  if (!isInside(workspace, file)) return [];
  const wanted = path.basename(file).toLowerCase();
  const found = new Set<string>();
  for await (const line of ripgrep(['--files'], workspace, signal)) {
    const names = line.split(path.sep);
    const depth = names.findIndex((name) => name.toLowerCase() === wanted);
    if (depth >= 0) found.add(path.join(workspace, ...names.slice(0, depth + 1)));
  }
  const scored = [...found].sort().map((one) => ({ one, typos: distance(one, file) }));
  return scored.sort((a, b) => a.typos - b.typos).map(({ one }) => one);
}
