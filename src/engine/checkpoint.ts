import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import type { Access } from '../permissions/access';
import { messageOf, Refusal } from '../protocol/errors';
import type { ChangedFile } from '../protocol/receipt';
import { agentOf, ROOT } from '../protocol/state';
import { replaceFile, withFileLock } from '../workspace/files';
import { takeSnapshot } from '../workspace/snapshots';
import type { Edit } from '../workspace/three-way';
import { applyOptions, describeEdit, reversed } from './changes';
import type { Actor, Engine } from './engine';
import { sendNotice } from './mail';
import { applyOrRefuse, whileAtRest } from './undo';
import { snapshotsOf } from './worktree-paths';

const LARGEST_FILE = 50 * 2 ** 20;
const MOST = { files: 500_000, bytes: 4 * 2 ** 30 };
const PATIENCE_MS = 5000;
const STILL_SAVING =
  'Saving a checkpoint of the folder, so that this run can be undone. Edits and commands wait for it. ' +
  'Later runs here read only what has changed.';

export interface CheckpointView {
  /** All that differs from the checkpoint, whoever changed it. Restoring takes back exactly these. */
  files: ChangedFile[];
  /** Whether there is a restore to undo. */
  restored: boolean;
}

/** Takes the run's checkpoint before the first call that can change a file. A run that only reads has none. */
export function checkpointBefore(actor: Actor, accesses: Access[] = []): Promise<void> | undefined {
  const { engine, id, signal } = actor;
  if (engine.memory.work.checkpoint || !accesses.some(canChangeFiles)) return undefined;
  engine.ledger.emit({ type: 'agent.activity', agent: id, activity: { kind: 'tool', label: 'saving a checkpoint' } });
  return withFileLock(leftOutFile(engine), () => take(actor), signal);
}

function canChangeFiles(access: Access): boolean {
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
    await replaceFile(leftOutFile(engine), Buffer.from(JSON.stringify(leftOut)));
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

export async function viewCheckpoint(engine: Engine): Promise<CheckpointView> {
  const files: ChangedFile[] = [];
  for (const edit of await editsUpTo(engine, await present(engine))) {
    files.push(await describeEdit(engine.paths.contents, edit));
  }
  return { files, restored: engine.memory.work.restores.length > 0 };
}

/** Puts every file back as it was before the run. What this replaces is kept, for `undoRestore`. */
export function restoreCheckpoint(engine: Engine): Promise<void> {
  const { ledger, memory } = engine;
  return whileAtRest(engine, ROOT, async () => {
    const replaced = await present(engine);
    const edits = await editsUpTo(engine, replaced);
    if (edits.length === 0) throw new Refusal('Nothing differs from the checkpoint.');
    const files = new Set(edits.map((edit) => edit.file));
    const changes = [...memory.work.changes].flatMap(([number, { path, undone }]) =>
      files.has(path) && !undone ? number : [],
    );
    const options = applyOptions(engine);
    const beforeWrite = (changing: string[]) => {
      options.beforeWrite(changing);
      // On disk first, so that a restore which a crash cuts short can still be undone.
      ledger.emit({ type: 'checkpoint.restored', replaced, changes });
      if (!ledger.flush()) throw new Refusal("Nothing was changed: the run's journal cannot be written.");
    };
    const earlier = memory.work.restores.length;
    try {
      await applyOrRefuse(engine, edits.map(reversed), { ...options, beforeWrite });
    } catch (error) {
      if (memory.work.restores.length > earlier) ledger.emit({ type: 'checkpoint.unrestored' });
      throw error;
    }
    sendNotice(engine, ROOT, 'The user put all files back as they were before this run.');
  });
}

/** Brings back what the latest restore replaced, and keeps the edits made since. */
export function undoRestore(engine: Engine): Promise<void> {
  return whileAtRest(engine, ROOT, async () => {
    const restore = engine.memory.work.restores.at(-1);
    if (!restore) throw new Refusal('The checkpoint has not been restored.');
    await applyOrRefuse(engine, await editsUpTo(engine, restore.replaced), applyOptions(engine));
    engine.ledger.emit({ type: 'checkpoint.unrestored' });
    sendNotice(engine, ROOT, "The user brought back this run's changes.");
  });
}

async function present(engine: Engine): Promise<string> {
  const options = { since: treeOf(engine), largestFile: LARGEST_FILE };
  return (await takeSnapshot(snapshotsOf(engine), folderOf(engine), options)).tree;
}

/** A file that the checkpoint left out only looks new, as when the run has rewritten .gitignore. */
async function editsUpTo(engine: Engine, tree: string): Promise<Edit[]> {
  const store = snapshotsOf(engine);
  const leftOut = new Set(z.array(z.string()).parse(JSON.parse(await readFile(leftOutFile(engine), 'utf8'))));
  const wasThere = (name: string) =>
    leftOut.has(name) || [...name.matchAll(/\//g)].some(({ index }) => leftOut.has(name.slice(0, index + 1)));
  const differences = await store.differences(treeOf(engine), tree);
  return store.edits(
    differences.filter(({ name, from }) => from ?? !wasThere(name)),
    folderOf(engine),
  );
}

function treeOf({ memory }: Engine): string {
  const { checkpoint = { problem: 'This run has no checkpoint, as it has changed nothing.' } } = memory.work;
  if ('problem' in checkpoint) throw new Refusal(checkpoint.problem);
  return checkpoint.tree;
}

function folderOf({ state }: Engine): string {
  return agentOf(state, ROOT).workspace;
}

function leftOutFile({ paths }: Engine): string {
  return path.join(paths.root, 'left-out.json');
}
