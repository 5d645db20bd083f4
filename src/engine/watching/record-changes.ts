import { existsSync } from 'node:fs';
import { agentOf, ROOT } from '../../protocol/state';
import { clip } from '../../protocol/text';
import type { Doubt, FileChange, FileKind } from '../../protocol/work';
import { loadContent, storeContentSync } from '../../workspace/files/contents';
import { lineDiff } from '../../workspace/merge/diff';
import { isInside } from '../../workspace/paths/paths';
import type { BlobReader } from '../../workspace/snapshots/blob-reader';
import type { Content, FolderChange } from '../../workspace/snapshots/folder-index';
import type { RunContext } from '../core/context';
import { ignoreDesignDocuments } from '../plan/design-documents';
import { isWrittenBy, pathsNamedBy, suspectsOf } from './attribution';
import { onlyCopiesAmong } from './only-copies';
import { isInOtherEditor } from './other-editors';
import { isLeftToSandbox, reportViolations, type CheckedChange } from './violations';
import type { OpenWork } from './work';

/** Bounds on the earlier contents that are in memory at once, and on one event. */
const BATCH = { files: 500, bytes: 32 * 2 ** 20 };
const LONGEST_LABEL = 160;
const MOST_UNRECORDED = 100;

/** The time between two looks at a checkout. */
export interface Interval {
  folder: string;
  since: number;
  /** The work that was open throughout. */
  open: OpenWork[];
  blobs: BlobReader;
  /** Who besides may have made a change. */
  doubtAbout: (change: FolderChange) => Doubt | undefined;
}

/** Journals what a look has found as the changes of the agents whose work was open. */
export async function recordChanges(run: RunContext, found: CheckedChange[], interval: Interval): Promise<void> {
  const { folder, since, open, blobs } = interval;
  if (found.length === 0 || open.length === 0) return;
  // The user does not work in a worktree, and its ignored files are copies.
  const isUsers = folder === agentOf(run.state, ROOT).workspace;
  const onlyCopies = onlyCopiesAmong(found, folder, since);
  const doubtOf = (change: FolderChange, suspects: OpenWork[]): Doubt | undefined => {
    if (!isUsers) return undefined;
    if (mayBeUsers(change, suspects)) return 'user';
    if (onlyCopies.has(change.file)) return 'only-copy';
    const doubt = interval.doubtAbout(change);
    return doubt === 'other-run' && suspects.some((work) => isWrittenBy(work, change.file)) ? undefined : doubt;
  };
  const isKept = ({ from, to }: FolderChange) => !from?.leftOut && !to?.leftOut;
  const kept = found.filter((change) => isKept(change) && !isLeftToSandbox(run, open, change));
  const recorded = new Map<string, FileChange>();
  for (const batch of batchesOf(kept)) {
    const stored = await blobs.read(batch.flatMap(({ from }) => from?.blob ?? []));
    const load = async ({ blob, digest = '' }: Content) => {
      const bytes = blob && stored.get(blob);
      if (bytes) return { bytes, digest: storeContentSync(run.paths.contents, bytes) };
      return { bytes: await loadContent(run.paths.contents, digest), digest };
    };
    const changes: FileChange[] = [];
    for (const change of batch) {
      const { file, from, to } = change;
      const [before, after] = await Promise.all([from && load(from), to && load(to)]);
      const { added, removed } = lineDiff(before?.bytes, after?.bytes);
      const suspects = suspectsOf(run, open, file);
      const [agent = ROOT, ...others] = new Set(suspects.map((work) => work.agent));
      const doubt = doubtOf(change, suspects);
      changes.push({
        agent,
        path: file,
        before: before?.digest,
        after: after?.digest,
        kinds: [kindOf(from), kindOf(to)],
        added,
        removed,
        command: labelOf(run, suspects),
        ...(others.length > 0 && { sharedWith: others }),
        ...(doubt && { doubt }),
      });
    }
    run.ledger.emit({ type: 'files.changed', changes });
    for (const change of changes) recorded.set(change.path, change);
  }
  ignoreDesignDocuments(run.host.folder, [...recorded.keys()]);
  const large = found.filter(({ from, to }) => from?.leftOut === 'large' || to?.leftOut === 'large');
  for (const work of open) {
    const own = large.filter(({ file }) => suspectsOf(run, open, file).includes(work)).map(({ file }) => file);
    noteUnrecorded(run, work.agent, own);
  }
  // A folder that is left out is only known to have come or gone, and an ignored file may be made by any build.
  const checked = found.filter(({ file, from }) => recorded.has(file) || (from?.leftOut && from.kind !== 'folder'));
  reportViolations(run, open, checked, recorded);
}

/** Whether something speaks for a save that no editor has reported. */
function mayBeUsers({ file, to }: FolderChange, suspects: OpenWork[]): boolean {
  // A read-only file still goes when a folder above it is renamed.
  if (suspects.every(({ background, isReadOnly }) => background || (to && isReadOnly?.(file)))) return true;
  return !suspects.some((work) => isWrittenBy(work, file)) && isInOtherEditor(file);
}

/** Journals the ignored files that a line says it writes, or that it names and that `found` shows to have changed. */
export function noteIgnored(
  run: RunContext,
  work: OpenWork,
  found: FolderChange[],
  isIgnored: (file: string) => boolean,
) {
  const { workspace } = agentOf(run.state, work.agent);
  const changed = found.filter(({ from, to }) => (from ?? to)?.leftOut === 'ignored').map(({ file }) => file);
  const written = (work.accesses ?? []).flatMap((one) => (one.kind === 'edit' && !one.uncertain ? one.path : []));
  noteUnrecorded(run, work.agent, [
    ...changed.filter((file) => pathsNamedBy(run, work).has(file)),
    ...written.filter((file) => isInside(workspace, file) && isIgnored(file) && existsSync(file)),
  ]);
}

function noteUnrecorded({ ledger, engineState }: RunContext, agent: string, files: string[]): void {
  const known = engineState.work.unrecorded.get(agent);
  const paths = [...new Set(files)].filter((file) => !known?.has(file)).slice(0, MOST_UNRECORDED);
  if (paths.length > 0) ledger.emit({ type: 'files.unrecorded', agent, paths });
}

/** Masked before it is cut, since half a secret would not be recognised. */
function labelOf({ secrets }: RunContext, suspects: OpenWork[]): string {
  const label = secrets.mask((suspects.find(({ background }) => !background) ?? suspects[0])?.label ?? '');
  return clip(label, LONGEST_LABEL);
}

function kindOf(content: Content | undefined): FileKind | null {
  return !content || content.kind === 'folder' ? null : content.kind;
}

function* batchesOf(changes: FolderChange[]): Generator<FolderChange[]> {
  let [batch, bytes]: [FolderChange[], number] = [[], 0];
  for (const change of changes) {
    bytes += change.was?.size ?? 0;
    if (batch.push(change) < BATCH.files && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
