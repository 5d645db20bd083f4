import { rm } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasRoom, putEntry, readEntry } from '../../workspace/files/entries';
import { gitBytes, NO_HOOKS } from '../../workspace/git/git';
import type { Environment } from '../../workspace/paths/storage';
import { SUBMODULE_MODE } from './submodules';

const Side = z.object({ mode: z.string(), id: z.string() }).optional();

/** A path that a merge left open. A side is absent where it has no such file. */
export const Conflict = z.object({ name: z.string(), ours: Side, theirs: Side, hasMarkers: z.boolean() });
export type Conflict = z.infer<typeof Conflict>;

const SIDES = ['ours', 'theirs'] as const;
const MARKER = /^(?:<{7,}|>{7,}) /m;

/** Reads conflicts from the output of `git ls-files --unmerged -z`. */
export async function parseConflicts(root: string, listing: string): Promise<Conflict[]> {
  const conflicts = new Map<string, Conflict>();
  for (const [, mode = '', id = '', stage, name = ''] of listing.matchAll(/(\d+) (\w+) (\d)\t([^\0]+)/g)) {
    const conflict = conflicts.get(name) ?? { name, hasMarkers: false };
    if (stage !== '1') conflict[stage === '2' ? 'ours' : 'theirs'] = { mode, id };
    conflicts.set(name, conflict);
  }
  for (const conflict of conflicts.values()) {
    const { name, ours, theirs } = conflict;
    // Git marks the pointers of Git LFS, which says nothing of the files.
    const text = await textOf(root, name);
    conflict.hasMarkers = ours?.mode === theirs?.mode && MARKER.test(text) && !/^oid sha256:\w{64}$/m.test(text);
  }
  return [...conflicts.values()];
}

/** The files that hold the sides of a conflict without markers. They are never committed. */
export function versionFiles(conflict: Conflict): string[] {
  return conflict.hasMarkers ? [] : SIDES.flatMap((side) => (conflict[side] ? `${conflict.name}.${side}` : []));
}

export async function writeVersionFiles(root: string, conflict: Conflict, env: Environment): Promise<void> {
  for (const side of conflict.hasMarkers ? [] : SIDES) {
    const [version, file] = [conflict[side], path.join(root, `${conflict.name}.${side}`)];
    if (!version || !(await hasRoom(file, new Set()))) continue;
    const { mode, id } = version;
    const kind = mode === '120000' ? 'link' : mode === '100755' ? 'executable' : 'file';
    const read = kind === 'link' ? ['blob', id] : ['--filters', `--path=${conflict.name}`, id];
    const bytes =
      mode === SUBMODULE_MODE
        ? Buffer.from(`${id}\n`)
        : await gitBytes([...NO_HOOKS, 'cat-file', ...read], { cwd: root, env });
    await rm(file, { force: true });
    await putEntry(file, { bytes, kind });
  }
}

export async function isUnresolved(root: string, conflict: Conflict): Promise<boolean> {
  const mayBeMarked = conflict.hasMarkers || (conflict.ours && conflict.theirs);
  if (mayBeMarked && MARKER.test(await textOf(root, conflict.name))) return true;
  const versions = await Promise.all(versionFiles(conflict).map((name) => readEntry(path.join(root, name))));
  return versions.some(Boolean);
}

/** Tells the developer how to settle the conflicts. `prefix` is their folder within the checkout. */
export function describeConflicts(conflicts: Conflict[], prefix: string): string {
  const shown = (name: string) => path.posix.relative(`/${prefix}`, `/${name}`);
  const marked = conflicts.filter(({ hasMarkers }) => hasMarkers).map(({ name }) => shown(name));
  const unmarked = conflicts.filter((conflict) => versionFiles(conflict).length > 0);
  const describe = (conflict: Conflict) => {
    const name = shown(conflict.name);
    const sides = SIDES.map((side) => (conflict[side] ? `${name}.${side}` : `${side} deleted or renamed it`));
    const isSubmodule = SIDES.some((side) => conflict[side]?.mode === SUBMODULE_MODE);
    const how = `. A submodule: choose with \`git update-index --cacheinfo ${SUBMODULE_MODE},COMMIT,${conflict.name}\``;
    return `- ${name}: ${sides.join(', ')}${isSubmodule ? how : ''}`;
  };
  return [
    marked.length > 0 && `These files have conflict markers: ${marked.join(', ')}. Keep what both sides meant.`,
    unmarked.length > 0 &&
      'These conflicts have no markers, so the two versions are beside each: "ours" was checked out, and "theirs" ' +
        'was merged in. Give the file itself the right content and mode, or delete it. Then delete its .ours and ' +
        '.theirs files, which says that it is settled.',
    ...unmarked.map(describe),
  ]
    .filter(Boolean)
    .join('\n');
}

async function textOf(root: string, name: string): Promise<string> {
  const entry = await readEntry(path.join(root, name));
  return entry && !entry.bytes.includes(0) ? entry.bytes.toString('latin1') : '';
}
