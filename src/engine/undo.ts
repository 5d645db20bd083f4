import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../protocol/errors';
import { agentOf, ancestorsOf, isActive, subtreeOf } from '../protocol/state';
import { displayPath } from '../workspace/paths';
import { applyEdits, type Edit } from '../workspace/three-way';
import type { Engine } from './engine';
import { sendNotice } from './mail';

/** Takes back what a subtree wrote with its file tools, and keeps everyone else's later edits. */
export function undo(engine: Engine, id: string): Promise<void> {
  return replay(engine, id, 'changes.undone');
}

export function redo(engine: Engine, id: string): Promise<void> {
  return replay(engine, id, 'changes.redone');
}

async function replay(engine: Engine, id: string, type: 'changes.undone' | 'changes.redone'): Promise<void> {
  const { state, memory, host, paths, ledger } = engine;
  const { name, parent } = agentOf(state, id);
  const members = subtreeOf(state, id);
  if (members.some((member) => isActive(member.status)) && !state.summary.pause) {
    throw new Refusal(`${name} is still at work. Stop it or pause the run first.`);
  }
  const backwards = type === 'changes.undone';
  const chosen = [...memory.changes.entries()].filter(
    ([, change]) => change.undone !== backwards && members.some((member) => member.id === change.agent),
  );
  if (chosen.length === 0) throw new Refusal(`${name} has no changes to ${backwards ? 'undo' : 'put back'}.`);

  const load = async (digest?: string) => (digest ? readFile(path.join(paths.contents, digest)) : undefined);
  const edits: Edit[] = [];
  for (const [, change] of backwards ? chosen.toReversed() : chosen) {
    const [before, after] = [await load(change.before), await load(change.after)];
    const file = presentPath(engine, change.agent, change.path);
    if (host.editor?.hasUnsavedEdits?.(file)) throw new Refusal(`${file} has unsaved edits. Save or revert it first.`);
    edits.push(backwards ? { file, from: after, to: before } : { file, from: before, to: after });
  }
  const shown = (files: string[]) => [...new Set(files)].map((file) => displayPath(host.folder, file)).join(', ');
  const conflicts = await applyEdits(edits);
  if (conflicts.length > 0)
    throw new Refusal(`Nothing was changed: later edits to the same lines conflict in ${shown(conflicts)}.`);

  ledger.emit({ type, agent: id, changes: chosen.map(([index]) => index) });
  const text = `The user ${backwards ? 'undid' : 'put back'} the changes of ${name} in ${shown(edits.map((edit) => edit.file))}.`;
  for (const reader of parent ? [id, parent] : [id]) sendNotice(engine, reader, text);
}

/** A file written in a worktree that has since been merged is now in the checkout that it was merged into. */
function presentPath({ state }: Engine, writer: string, file: string): string {
  let present = file;
  for (const agent of [agentOf(state, writer), ...ancestorsOf(state, writer)]) {
    if (!agent.isolated || agent.parent === undefined) continue;
    if (agent.status !== 'done') break;
    const relative = path.relative(agent.workspace, present);
    if (!relative.startsWith('..')) present = path.join(agentOf(state, agent.parent).workspace, relative);
  }
  return present;
}
