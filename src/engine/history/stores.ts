import path from 'node:path';
import { Refusal } from '../../protocol/errors';
import { linesOf } from '../../workspace/files/file-lines';
import { measureFolder } from '../../workspace/paths/disk-usage';
import { claimStore, disownStore, ownerOf, storesIn } from '../../workspace/paths/folder-stores';
import { isFolder, realPath } from '../../workspace/paths/paths';
import { storesFolder, type Environment, type Location } from '../../workspace/paths/storage';
import { lockHolder } from '../../workspace/process/process-lock';
import { locate, runPaths } from '../journal/run-paths';
import { runIds } from './history';

/** The storage of one project folder: its runs, checkpoints and worktrees. */
interface Store extends Required<Location> {
  /** The folder is no longer where it was last seen. */
  isGone: boolean;
}

interface StoreSize {
  folder: string;
  storage: string;
  isGone: boolean;
  runs: number;
  bytes: number;
}

/** The stores of all folders. `here` is the folder in use, which may have moved since it was last seen. */
export function allStores(here: Location): Store[] {
  const { env, folder: present, storage: own } = locate(here);
  return storesIn(storesFolder(env)).map((storage) => {
    const folder = storage === own ? present : (ownerOf(storage)?.path ?? folderInJournals(env, storage));
    // One that has never had a run is known only by its own name.
    return { env, storage, folder: folder ?? storage, isGone: folder !== undefined && !isFolder(folder) };
  });
}

/** The size of each store, largest first. It looks at every file. */
export async function measureStores(here: Location): Promise<StoreSize[]> {
  const sizes: StoreSize[] = [];
  for (const store of allStores(here)) {
    const { folder, storage, isGone } = store;
    sizes.push({ folder, storage, isGone, runs: runIds(store).length, bytes: await measureFolder(storage) });
  }
  return sizes.sort((a, b) => b.bytes - a.bytes);
}

/**
 * The stores with runs whose folder is gone: deleted, or moved in a way that cannot be followed, as to another disk.
 */
export function strayStores(here: Location): Store[] {
  return allStores(here).filter((store) => store.isGone && runIds(store).length > 0);
}

/** Gives this folder the runs of one that is gone. Returns how many they are. */
export function adoptStore(here: Location, former: string): number {
  const location = locate(here);
  const wanted = realPath(location.folder, former);
  const store = strayStores(location).find(({ folder }) => folder === wanted);
  if (!store) {
    const problem = isFolder(wanted) ? `${wanted} still exists, and keeps its runs.` : `${wanted} has no runs.`;
    throw new Refusal(`${problem} \`swarm storage\` lists the folders that are gone.`);
  }
  if (runIds(location).length > 0) throw new Refusal('This folder has runs of its own. Delete those first.');
  const ids = runIds(store);
  const open = ids.find((id) => lockHolder(runPaths(store, id).lock) !== undefined);
  if (open) throw new Refusal(`Run ${open} is open. Close it first.`);
  disownStore(location.storage);
  claimStore(store.storage, location.folder);
  return ids.length;
}

/** Reads the project folder from a store's journals, for a store that does not name it. */
function folderInJournals(env: Environment, storage: string): string | undefined {
  const location = { env, storage, folder: storage };
  for (const id of runIds(location)) {
    try {
      const [, first] = linesOf(runPaths(location, id).journal);
      const { folder } = JSON.parse(String(first)) as { folder?: unknown };
      if (typeof folder === 'string' && path.isAbsolute(folder)) return folder;
    } catch {
      // The next may be whole.
    }
  }
  return undefined;
}
