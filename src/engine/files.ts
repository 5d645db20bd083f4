import { readFileSync, rmSync } from 'node:fs';
import { Refusal } from '../protocol/errors';
import { agentOf, childrenOf } from '../protocol/state';
import type { FileChange } from '../protocol/work';
import type { Files, FileWrite } from '../tools/context';
import { digestOf, storeContent } from '../workspace/contents';
import { draftOf, readBytes, withFileLocks } from '../workspace/files';
import { artifactsFolder, displayPath, isInside, syncStatOf } from '../workspace/paths';
import { writeAll } from '../workspace/write-all';
import { checkMayWrite } from './claims';
import type { Actor, Engine } from './engine';
import { sendNotice } from './mail';

/** An agent's reads and writes. It can replace only what it has seen, and every write is recorded. */
export function filesFor(actor: Actor): Files {
  const { engine, id, signal } = actor;
  const { ledger, memory, host, paths } = engine;
  const { seen } = memory.of(id);

  const readForChange = async (file: string) => {
    const bytes = await readBytes(file);
    const shown = displayPath(agentOf(engine.state, id).workspace, file);
    checkMayWrite(engine, id, file);
    if (host.editor?.hasUnsavedEdits?.(file)) {
      throw new Refusal(`The user has unsaved edits in ${shown}. Leave it for now, and say so if you cannot finish.`);
    }
    if (!bytes || seen.get(file) === digestOf(bytes)) return bytes;
    const problem = seen.has(file) ? 'has changed since you read it' : 'exists, and you have not read it';
    throw new Refusal(`${shown} ${problem}. Read it, then try again.`);
  };

  return {
    readForChange,
    async read(file) {
      const bytes = await readBytes(file);
      const content = bytes && digestOf(bytes);
      if (content && seen.get(file) !== content) ledger.emit({ type: 'file.seen', agent: id, path: file, content });
      return bytes;
    },
    async write(writes) {
      const store = async (bytes?: Buffer) => bytes && storeContent(paths.contents, bytes);
      const changes: FileChange[] = [];
      for (const write of writes) {
        const { file: path, added, removed } = write;
        const [before, after] = [await store(write.before), await store(write.after)];
        changes.push({ agent: id, path, before, after, added, removed, kinds: kindsOf(write) });
      }
      const files = writes.map(({ file }) => file);
      await withFileLocks(files, async () => {
        // Approval may have taken minutes.
        for (const { file, before } of writes) {
          if (!(await readForChange(file)) !== !before) throw new Refusal(`${file} was deleted in the meantime.`);
        }
        signal.throwIfAborted();
        for (const change of changes) ledger.emit({ type: 'file.changing', ...change });
        try {
          if (!ledger.flush()) throw new Refusal("Nothing was written, as the run's journal cannot be. Try again.");
          await writeAll(writes, agentOf(engine.state, id).workspace);
        } catch (error) {
          settleWrites(engine, files);
          throw error;
        }
        for (const change of changes) ledger.emit({ type: 'file.changed', ...change });
      });
      for (const file of files) if (isInside(artifactsFolder(host.folder), file)) announceDocument(actor, file);
    },
  };
}

/** Undo keeps the mode of a file that stays. One that goes or moves needs its own recorded. */
function kindsOf({ file, before, after, movedFrom }: FileWrite): FileChange['kinds'] {
  if (after && !movedFrom) return undefined;
  const kindOf = (one: string) => ((syncStatOf(one)?.mode ?? 0) & 0o100 ? 'executable' : 'file');
  return [before ? kindOf(file) : null, after ? kindOf(movedFrom ?? file) : null];
}

/** Records the writes that a crash or a failure caught between the file and the journal, so that they too can be undone. */
export function settleWrites({ memory, ledger }: Engine, files = [...memory.work.unsettled.keys()]): void {
  for (const write of files.flatMap((file) => memory.work.unsettled.get(file) ?? [])) {
    const { agent, path, before, after } = write;
    const now = digestAfterCrash(path);
    // A file that is neither has been edited since. Undoing a change that it never had leaves it as it is, or refuses.
    const happened = after ? now && now !== before : !syncStatOf(path);
    ledger.emit(happened ? { ...write, type: 'file.changed' } : { type: 'file.unchanged', agent, path });
  }
}

function digestAfterCrash(file: string): string | undefined {
  try {
    rmSync(draftOf(file), { force: true });
    return digestOf(readFileSync(file));
  } catch {
    return undefined;
  }
}

/** Tells the writer's squad, and everyone who has read the document. */
function announceDocument({ engine, id }: Actor, file: string): void {
  const { state, memory } = engine;
  const { name, parent } = agentOf(state, id);
  const squad = [...childrenOf(state, id), ...(parent ? [agentOf(state, parent), ...childrenOf(state, parent)] : [])];
  const readers = [...state.agents.values()].filter((agent) => memory.of(agent.id).seen.has(file));
  for (const agent of new Set([...squad, ...readers])) {
    if (agent.id !== id) sendNotice(engine, agent.id, `${name} changed ${displayPath(engine.host.folder, file)}.`);
  }
}
