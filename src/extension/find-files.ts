import path from 'node:path';
import { ripgrep } from '../workspace/process/ripgrep';

const MOST_RESULTS = 40;
/** A query that matches this many is too short to rank well anyway. */
const MOST_CANDIDATES = 5000;

/** Paths that hold the query, for `#file`. A match in the file's own name comes first, then the shorter path. */
export async function findFiles(folder: string, query: string): Promise<string[]> {
  const wanted = query.toLowerCase();
  const found: { file: string; rank: number }[] = [];
  for await (const line of ripgrep(['--files', '--path-separator=/'], folder, new AbortController().signal)) {
    const lower = line.toLowerCase();
    if (!lower.includes(wanted)) continue;
    const place = path.posix.basename(lower).indexOf(wanted);
    if (found.push({ file: line, rank: place < 0 ? 2 : Math.min(place, 1) }) === MOST_CANDIDATES) break;
  }
  found.sort((a, b) => a.rank - b.rank || a.file.length - b.file.length || a.file.localeCompare(b.file));
  return found.slice(0, MOST_RESULTS).map(({ file }) => file);
}
