import path from 'node:path';
import type { FileKind, RecordedChange } from '../../protocol/work';
import { storeContent } from '../../workspace/files/contents';
import { lineDiff } from '../../workspace/merge/diff';
import type { Edit } from '../../workspace/merge/three-way';
import { isInside } from '../../workspace/paths/paths';
import { byPath } from '../changes/changes';
import type { RunContext } from '../core/context';
import type { Worktree } from './worktree';

/**
 * A merge, told as changes in the parent's checkout. Each write by a file tool keeps its writer, and whatever else
 * happened to a file, which commands did, goes to the worktree's owner. So undo covers all of it.
 */
export async function mergedChanges(run: RunContext, worktree: Worktree, edits: Edit[]): Promise<RecordedChange[]> {
  const { root, target, owner } = worktree;
  const moved = [...run.engineState.work.changes.values()]
    .filter((change) => isInside(root, change.path))
    .map((change) => ({ ...change, path: path.join(target, path.relative(root, change.path)) }));
  const written = byPath(moved.filter((change) => !change.undone));
  const changes: RecordedChange[] = moved.filter((change) => change.undone);
  for (const edit of edits) {
    changes.push(...(await chainOf(edit, written.get(edit.file) ?? [], owner.id, run.paths.contents)));
  }
  return changes;
}

/** Changes that lead, without a gap, from the one side of the edit to the other. */
async function chainOf({ file, from, to }: Edit, written: RecordedChange[], owner: string, store: string) {
  const chain: RecordedChange[] = [];
  let content = from && (await storeContent(store, from.bytes));
  let kind = from?.kind ?? null;
  const bridge = (after: string | undefined, next: FileKind | null) => {
    if (after === content && next === kind) return;
    chain.push({ agent: owner, path: file, before: content, after, kinds: [kind, next], added: 0, removed: 0 });
    [content, kind] = [after, next];
  };
  const plainKind = () => (kind === 'executable' ? kind : 'file');
  for (const change of written) {
    bridge(change.before, change.before ? (change.kinds?.[0] ?? plainKind()) : null);
    chain.push(change);
    [content, kind] = [change.after, change.after ? (change.kinds?.[1] ?? plainKind()) : null];
  }
  bridge(to && (await storeContent(store, to.bytes)), to?.kind ?? null);

  // Together, the bridges count the lines that the writes do not account for.
  const last = chain.findLast((change) => !written.includes(change));
  if (!last) return chain;
  const whole = lineDiff(from?.bytes, to?.bytes);
  for (const count of ['added', 'removed'] as const) {
    last[count] = Math.max(
      0,
      written.reduce((left, change) => left - change[count], whole[count]),
    );
  }
  return chain;
}
