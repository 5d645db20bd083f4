import { opendirSync } from 'node:fs';
import { listed } from '../core/quoting';

const MOST_ENTRIES = 40;
/** A folder of a million files is not read to its end. */
const MOST_ENTRIES_READ = 500;
const NOT_WORTH_LISTING = new Set(['.git', '.swarm', '.DS_Store']);

/** Agents that start in one batch share one reading of their folder. */
const justRead = new Map<string, string | undefined>();

/** A sentence on what a folder holds, for an agent's first message. */
export function topOfTree(workspace: string): string | undefined {
  if (justRead.size === 0) queueMicrotask(() => justRead.clear());
  if (!justRead.has(workspace)) justRead.set(workspace, describeFolder(workspace));
  return justRead.get(workspace);
}

function describeFolder(workspace: string): string | undefined {
  const names: string[] = [];
  try {
    const folder = opendirSync(workspace);
    for (let entry; names.length < MOST_ENTRIES_READ && (entry = folder.readSync());) {
      if (!NOT_WORTH_LISTING.has(entry.name)) names.push(entry.name + (entry.isDirectory() ? '/' : ''));
    }
    folder.closeSync();
  } catch {
    // A worktree that could not be made. Its agent hears of that anyway.
    return undefined;
  }
  if (names.length === 0) return 'The folder is empty.';
  const rank = (name: string) => Number(name.startsWith('.')) * 2 + Number(!name.endsWith('/'));
  names.sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  return `In the folder: ${listed(names.slice(0, MOST_ENTRIES), names.length - MOST_ENTRIES)}`;
}
