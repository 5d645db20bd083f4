import path from 'node:path';
import type { RecordedChange } from '../../protocol/work';
import type { Edit } from '../../workspace/merge/three-way';
import { isInside } from '../../workspace/paths/paths';
import { attributeEdit } from '../changes/attribute-edit';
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
    changes.push(...(await attributeEdit(edit, written.get(edit.file) ?? [], owner.id, run.paths.contents)));
  }
  return changes;
}
