import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { ChangedFile } from '../protocol/receipt';
import { subtreeOf } from '../protocol/state';
import { lineDiff } from '../workspace/diff';
import type { Engine } from './engine';

/** Each file that an agent, or its subtree, wrote with a file tool: before its first write, and after its last. */
export async function changedFiles(
  { state, memory, paths }: Engine,
  id: string,
  subtree: boolean,
): Promise<ChangedFile[]> {
  const members = new Set(subtree ? subtreeOf(state, id).map((member) => member.id) : [id]);
  const spans = new Map<string, { before?: string; after: string }>();
  for (const { agent, undone, path: file, before, after } of memory.changes) {
    if (!undone && members.has(agent)) spans.set(file, { before, ...spans.get(file), after });
  }
  const files: ChangedFile[] = [];
  for (const [file, span] of spans) {
    const [before, after] = [
      span.before && path.join(paths.contents, span.before),
      path.join(paths.contents, span.after),
    ];
    const { added, removed } = lineDiff(before ? await readFile(before) : undefined, await readFile(after));
    files.push({ path: file, before, after, added, removed });
  }
  return files;
}
