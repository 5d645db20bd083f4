import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { replaceSync } from '../../workspace/paths/replace-sync';
import type { RunPaths } from '../journal/run-paths';
import { MOST_NOTED, REPLACEABLE } from './left-out';

const READ_BY_ALL = 0o044;
const OWNER = 0o700;

/** Facts about a folder that neither a snapshot nor the journal holds. Names are relative to the folder. */
const Notes = z.object({
  /** The modes of the files and folders that not everyone may read. */
  modes: z.array(z.tuple([z.string(), z.number()])),
  emptyFolders: z.array(z.string()),
});
type Notes = z.infer<typeof Notes>;

function notesFile({ root }: Pick<RunPaths, 'root'>): string {
  return path.join(root, 'folder-notes.json');
}

/** Notes private files and empty folders, the shallowest first. Looking at every file would hold up the first write. */
export function noteFolder(paths: Pick<RunPaths, 'root'>, folder: string): void {
  const notes: Notes = { modes: [], emptyFolders: [] };
  const queue = [''];
  for (const name of queue) {
    const stats = entryAt(path.join(folder, name));
    if (!stats) continue;
    if (name && isPrivate(stats)) notes.modes.push([name, stats.mode]);
    if (!stats.isDirectory() || queue.length >= MOST_NOTED || REPLACEABLE.test(`${name}/`)) continue;
    try {
      const inner = readdirSync(path.join(folder, name));
      if (inner.length === 0) notes.emptyFolders.push(name);
      queue.push(...inner.slice(0, MOST_NOTED - queue.length).map((one) => path.posix.join(name, one)));
    } catch {
      // The folder has just gone, or cannot be read.
    }
  }
  replaceSync(notesFile(paths), JSON.stringify(notes));
}

/**
 * Call before restoring files, and call the returned function afterwards. It makes restored private files private
 * again, and recreates the folders that were empty at the checkpoint.
 */
export function keepAsNoted(paths: Pick<RunPaths, 'root'>, folder: string, changing: string[]): () => void {
  const file = notesFile(paths);
  const saved = existsSync(file) ? Notes.parse(JSON.parse(readFileSync(file, 'utf8'))) : undefined;
  const { emptyFolders = [] } = saved ?? {};
  const modes = new Map(saved?.modes);
  const known = modes.size;
  // These may go now, and come back when this is undone.
  for (const one of changing) {
    const stats = entryAt(one);
    if (stats && isPrivate(stats)) modes.set(path.relative(folder, one), stats.mode);
  }
  if (modes.size > known) replaceSync(file, JSON.stringify({ modes: [...modes], emptyFolders }));

  const at = (name: string) => entryAt(path.resolve(folder, name));
  const missing = [...modes].filter(([name]) => !at(name));
  const remaining = emptyFolders.map((name) => ({ name, stats: at(name) })).filter(({ stats }) => stats?.isDirectory());
  return () => {
    for (const [name, mode] of missing) {
      const stats = at(name);
      if (stats && !stats.isSymbolicLink())
        attempt(() => chmodSync(path.resolve(folder, name), stats.mode & (mode | OWNER)));
    }
    for (const { name, stats } of remaining) {
      attempt(() => mkdirSync(path.resolve(folder, name), { recursive: true, mode: stats?.mode }));
    }
  };
}

function isPrivate(stats: Stats): boolean {
  return !stats.isSymbolicLink() && (stats.mode & READ_BY_ALL) !== READ_BY_ALL;
}

function entryAt(file: string): Stats | undefined {
  return attempt(() => lstatSync(file, { throwIfNoEntry: false }));
}

/** Ignores a failed step: a file may stand where a folder did, and some file systems have no modes. */
function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
