import path from 'node:path';
import type { Access } from '../../permissions/access';
import { messageOf, Refusal } from '../../protocol/errors';
import { agentOf, ROOT } from '../../protocol/state';
import type { CheckpointView, FileOutline, LaterRun } from '../../protocol/views/checkpoint';
import { digestOf } from '../../workspace/files/contents';
import type { Entry } from '../../workspace/files/entries';
import { withFileLock } from '../../workspace/files/files';
import { lineDiff } from '../../workspace/merge/diff';
import type { Edit } from '../../workspace/merge/three-way';
import type { Difference } from '../../workspace/snapshots/snapshot-store';
import { takeSnapshot } from '../../workspace/snapshots/snapshots';
import { byPath, describeEdit, listFiles, reversed } from '../changes/changes';
import { noteFolder } from '../changes/folder-notes';
import { LeftOut, leftOutFile, saveLeftOut } from '../changes/left-out';
import { applyOrRefuse, whileAtRest } from '../changes/undo';
import type { Actor, Engine } from '../core/context';
import { snapshotsOf } from '../core/worktree-paths';
import { checkNoOtherRun } from '../history/busy-folder';
import { sendNotice } from '../mail/mail';
import { laterRuns } from './later-runs';

const LARGEST_FILE = 50 * 2 ** 20;
const MOST = { files: 500_000, bytes: 4 * 2 ** 30 };
const PATIENCE_MS = 5000;
const STILL_SAVING =
  'Saving a checkpoint of the folder, so that this run can be undone. Edits and commands wait for it. ' +
  'Later runs here read only what has changed.';
const MOST_RUNS_NAMED = 10;

/** A run that need not be open. */
type StoredRun = Pick<Engine, 'host' | 'paths' | 'state' | 'memory'>;

/** Takes the run's checkpoint before the first call that can change a file. A run that only reads has none. */
export function checkpointBefore(actor: Actor, accesses: Access[] = []): Promise<void> | undefined {
  const { engine, id, signal } = actor;
  if (engine.memory.work.checkpoint || !accesses.some(canChangeFiles)) return undefined;
  engine.ledger.emit({ type: 'agent.activity', agent: id, activity: { kind: 'tool', label: 'saving a checkpoint' } });
  return withFileLock(leftOutFile(engine.paths), () => take(actor), signal);
}

export function canChangeFiles(access: Access): boolean {
  if (access.kind === 'bash') return !access.readOnly;
  return access.kind === 'named' ? access.subject.startsWith('mcp__') : access.kind === 'edit';
}

async function take({ engine, signal }: Actor): Promise<void> {
  const { ledger, memory } = engine;
  if (memory.work.checkpoint) return;
  const explain = setTimeout(() => ledger.emit({ type: 'agent.note', agent: ROOT, text: STILL_SAVING }), PATIENCE_MS);
  try {
    const options = { largestFile: LARGEST_FILE, most: MOST, listLeftOut: true, signal };
    const { tree, leftOut } = await takeSnapshot(snapshotsOf(engine), folderOf(engine), options);
    noteFolder(engine.paths, folderOf(engine));
    await saveLeftOut(engine.paths, folderOf(engine), leftOut);
    ledger.emit({ type: 'checkpoint.taken', tree });
  } catch (error) {
    signal.throwIfAborted();
    const problem = `This run has no checkpoint, so what its commands change cannot be undone. ${messageOf(error)}`;
    ledger.emit({ type: 'checkpoint.failed', problem });
    ledger.emit({ type: 'agent.note', agent: ROOT, text: problem });
  } finally {
    clearTimeout(explain);
  }
}

/** With copies of both sides of each file, for a diff editor. */
export function viewCheckpoint(engine: StoredRun): Promise<CheckpointView> {
  return viewWith(engine, (edit) => describeEdit(engine.paths.contents, edit));
}

/** Without the copies, which take long to write when there are thousands. */
export function outlineCheckpoint(engine: StoredRun): Promise<CheckpointView<FileOutline>> {
  return viewWith(engine, ({ file, from, to }) => {
    const { added, removed } = lineDiff(from?.bytes, to?.bytes);
    return { path: file, before: Boolean(from), after: Boolean(to), added, removed };
  });
}

async function viewWith<File>(
  engine: StoredRun,
  describe: (edit: Edit) => File | Promise<File>,
): Promise<CheckpointView<File>> {
  const files: File[] = [];
  const { replaced, edits, ...leftOut } = await planRestore(engine);
  for (const edit of edits) files.push(await describe(edit));
  const [kept, lost] = [placed(engine, leftOut.kept), placed(engine, leftOut.lost)];
  const later = await laterRuns(engine, {
    since: checkpointOf(engine).at,
    replaced,
    files: edits.map(({ file }) => file),
  });
  const notes = [laterNote(later), keptNote(folderOf(engine), kept, lost)].filter(Boolean);
  return {
    files,
    restored: engine.memory.work.restores.length > 0,
    ...(kept.length > 0 && { kept, lost }),
    ...(later.length > 0 && { laterRuns: later }),
    ...(notes.length > 0 && { notes }),
  };
}

/** Puts every file back as it was before the run. What this replaces is kept, for `undoRestore`. */
export function restoreCheckpoint(engine: Engine): Promise<void> {
  const { ledger, memory } = engine;
  return whileAtRest(engine, ROOT, async () => {
    checkNoOtherRun(engine);
    const { replaced, edits, kept, lost } = await planRestore(engine);
    const keeping = keptNote(folderOf(engine), placed(engine, kept), placed(engine, lost));
    if (edits.length === 0)
      throw new Refusal(keeping ? `Nothing was changed. ${keeping}` : 'Nothing differs from the checkpoint.');
    const files = new Set(edits.map((edit) => edit.file));
    const changes = [...memory.work.changes].flatMap(([number, { path, undone }]) =>
      files.has(path) && !undone ? number : [],
    );
    const record = () => {
      // On disk first, so that a restore which a crash cuts short can still be undone.
      ledger.emit({ type: 'checkpoint.restored', replaced, changes, kept });
      if (!ledger.flush()) throw new Refusal("Nothing was changed: the run's journal cannot be written.");
    };
    const earlier = memory.work.restores.length;
    try {
      await applyOrRefuse(engine, edits.map(reversed), record);
    } catch (error) {
      if (memory.work.restores.length > earlier) ledger.emit({ type: 'checkpoint.unrestored' });
      throw error;
    }
    sendNotice(engine, ROOT, `The user put all files back as they were before this run. ${keeping}`.trim());
  });
}

/** Brings back what the latest restore replaced, and keeps the edits made since. */
export function undoRestore(engine: Engine): Promise<void> {
  return whileAtRest(engine, ROOT, async () => {
    const restore = engine.memory.work.restores.at(-1);
    if (!restore) throw new Refusal('The checkpoint has not been restored.');
    checkNoOtherRun(engine);
    const { differences } = await differencesUpTo(engine, restore.replaced);
    await applyOrRefuse(engine, await editsFor(engine, differences, restore.kept));
    engine.ledger.emit({ type: 'checkpoint.unrestored' });
    sendNotice(engine, ROOT, "The user brought back this run's changes.");
  });
}

function laterNote(runs: LaterRun[]): string {
  if (runs.length === 0) return '';
  const named = runs
    .slice(0, MOST_RUNS_NAMED)
    .map(({ id, goal }) => `${id} (${goal.trim().split('\n')[0]?.slice(0, 60)})`);
  const more = runs.length > named.length ? ` and ${runs.length - named.length} more` : '';
  return `Restoring also takes back what other runs have done since: ${named.join(', ')}${more}.`;
}

/** What to tell the user of the files that a restore leaves. Empty when there are none. */
function keptNote(folder: string, kept: string[], lost: string[]): string {
  if (kept.length === 0) return '';
  const gone = lost.length > 0 ? ` Gone or emptied: ${listFiles(folder, lost)}.` : '';
  return `These stay, as they may be the only copy of files that the checkpoint left out: ${listFiles(folder, kept)}.${gone}`;
}

/** `replaced` is the folder as it is now, and `edits` lead there from the checkpoint. */
async function planRestore(
  engine: StoredRun,
): Promise<{ replaced: string; edits: Edit[]; kept: string[]; lost: string[] }> {
  const { tree: since, at } = checkpointOf(engine);
  const options = { since, largestFile: LARGEST_FILE };
  const { tree: replaced } = await takeSnapshot(snapshotsOf(engine), folderOf(engine), options);
  const { differences, leftOut } = await differencesUpTo(engine, replaced);
  const kept = await leftOut.onlyCopies(differences, at, await writtenByTools(engine, differences));
  return { replaced, edits: await editsFor(engine, differences, kept), kept, lost: leftOut.lost() };
}

/** The files whose every change, from the checkpoint to now, is a file tool's write in the journal. */
async function writtenByTools(engine: StoredRun, differences: Difference[]): Promise<Set<string>> {
  const writes = byPath([...engine.memory.work.changes.values()].filter(({ undone }) => !undone));
  const touched = differences.filter(({ name }) => writes.has(path.join(folderOf(engine), name)));
  const digest = (entry?: Entry) => entry && digestOf(entry.bytes);
  const isExplained = ({ file, from, to }: Edit) => {
    let content = digest(from);
    for (const { before, after, kinds } of writes.get(file) ?? []) {
      if (kinds || before !== content) return false;
      content = after;
    }
    return content === digest(to);
  };
  return new Set((await editsFor(engine, touched)).filter(isExplained).map(({ file }) => file));
}

function placed(engine: StoredRun, names: string[]): string[] {
  return names.map((name) => path.join(folderOf(engine), name));
}

async function differencesUpTo(engine: StoredRun, tree: string) {
  const leftOut = await LeftOut.load(engine.paths, folderOf(engine));
  const all = await snapshotsOf(engine).differences(checkpointOf(engine).tree, tree);
  return { differences: all.filter(({ name, from }) => from ?? !leftOut.has(name)), leftOut };
}

function editsFor(engine: StoredRun, differences: Difference[], kept: string[] = []): Promise<Edit[]> {
  const staying = new Set(kept);
  const chosen = differences.filter(({ name }) => !staying.has(name));
  return snapshotsOf(engine).edits(chosen, folderOf(engine));
}

function checkpointOf({ memory }: StoredRun): { tree: string; at: number } {
  const { checkpoint = { problem: 'This run has no checkpoint, as it has changed nothing.' } } = memory.work;
  if ('problem' in checkpoint) throw new Refusal(checkpoint.problem);
  return checkpoint;
}

function folderOf({ state }: StoredRun): string {
  return agentOf(state, ROOT).workspace;
}
