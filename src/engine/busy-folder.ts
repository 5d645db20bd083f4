import { createReadStream, readdirSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { Refusal } from '../protocol/errors';
import { agentOf, isActive, ROOT } from '../protocol/state';
import { isFolder, isInside } from '../workspace/paths';
import { lockHolder } from '../workspace/process-lock';
import type { Engine } from './engine';
import { readRun } from './history';
import { runsFolder } from './run-paths';

const Started = z.object({ folder: z.string() });

/** Refuses while a run in any process is at work in this run's folder, or in one above or below it. */
export async function checkNoOtherRun({ host, paths, state }: Pick<Engine, 'host' | 'paths' | 'state'>): Promise<void> {
  const own = agentOf(state, ROOT).workspace;
  const overlaps = (folder: string) => isInside(own, folder) || isInside(folder, own);
  const inside = (folder: string) =>
    (isFolder(folder) ? readdirSync(folder) : []).map((name) => path.join(folder, name));
  const like = (file: string, from: string, to: string) => path.join(to, path.relative(from, file));
  for (const storage of inside(path.dirname(paths.storage))) {
    for (const root of inside(like(runsFolder(host), paths.storage, storage))) {
      if (root === paths.root || lockHolder(like(paths.lock, paths.root, root)) === undefined) continue;
      const id = path.basename(root);
      const folder = storage === paths.storage ? host.folder : await folderIn(like(paths.journal, paths.root, root));
      if (!folder || !overlaps(folder) || !isWorkingIn(folder, id, host.env)) continue;
      throw new Refusal(
        `Nothing was changed: run ${id} is still going in ${folder}, and this would take back its work. ` +
          "Let it finish or stop it first, or undo only this run's agents.",
      );
    }
  }
}

/** A backlog stage works in a checkout of its own. */
function isWorkingIn(folder: string, id: string, env: Engine['host']['env']): boolean {
  try {
    const { status, workspace } = agentOf(readRun({ folder, env }, id).folded.state, ROOT);
    return isActive(status) && workspace === folder;
  } catch {
    // It is only starting, and has written nothing.
    return false;
  }
}

/** From a journal's first event, which follows its header. */
async function folderIn(journal: string): Promise<string | undefined> {
  const input = createReadStream(journal);
  try {
    let number = 0;
    for await (const line of createInterface({ input }))
      if (++number === 2) return Started.parse(JSON.parse(line)).folder;
  } catch {
    // It is only starting.
  } finally {
    input.destroy();
  }
  return undefined;
}
