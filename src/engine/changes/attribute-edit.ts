import type { FileKind, RecordedChange } from '../../protocol/work';
import { storeContent } from '../../workspace/files/contents';
import { lineDiff } from '../../workspace/merge/diff';
import type { Edit } from '../../workspace/merge/three-way';

/**
 * Turns one file's difference between two snapshots into recorded changes, with no gap between them. The journalled
 * writes in `written` stay with their writers, and the rest of the difference is attributed to `owner`.
 */
export async function attributeEdit(
  { file, from, to }: Edit,
  written: RecordedChange[],
  owner: string,
  store: string,
): Promise<RecordedChange[]> {
  const changes: RecordedChange[] = [];
  let content = from && (await storeContent(store, from.bytes));
  let kind = from?.kind ?? null;
  const fillGap = (after: string | undefined, next: FileKind | null) => {
    if (after === content && next === kind) return;
    changes.push({ agent: owner, path: file, before: content, after, kinds: [kind, next], added: 0, removed: 0 });
    [content, kind] = [after, next];
  };
  const plainKind = () => (kind === 'executable' ? kind : 'file');
  for (const change of written) {
    fillGap(change.before, change.before ? (change.kinds?.[0] ?? plainKind()) : null);
    changes.push(change);
    [content, kind] = [change.after, change.after ? (change.kinds?.[1] ?? plainKind()) : null];
  }
  fillGap(to && (await storeContent(store, to.bytes)), to?.kind ?? null);

  // Together, the changes that fill the gaps count the lines that the writes do not account for.
  const last = changes.findLast((change) => !written.includes(change));
  if (!last) return changes;
  const whole = lineDiff(from?.bytes, to?.bytes);
  for (const count of ['added', 'removed'] as const) {
    last[count] = Math.max(
      0,
      written.reduce((left, change) => left - change[count], whole[count]),
    );
  }
  return changes;
}
