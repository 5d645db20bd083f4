import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { isFolder } from './paths';
import { replaceSync } from './replace-sync';

/** The folder that a store belongs to, as last seen. A store never moves, since journals and git hold paths into it. */
const Owner = z.object({ path: z.string(), identity: z.string().optional() });
type Owner = z.infer<typeof Owner>;

/** The last store found for each folder, which saves looking through them all. */
const lastFound = new Map<string, string>();

/** The store among `stores` of the folder at this real path. It need not exist yet. */
export function findStore(stores: string, folder: string): string {
  const key = `${stores}\0${folder}`;
  const identity = identityOf(folder);
  const likely = lastFound.get(key) ?? namedStore(stores, folder);
  const owner = ownerOf(likely);
  const holds = owner?.path === folder && owner.identity === identity;
  // A run that is open while its folder is renamed keeps its store.
  if (holds || (lastFound.has(key) && !isFolder(folder))) return likely;
  const store = search(stores, { path: folder, identity });
  lastFound.set(key, store);
  return store;
}

function search(stores: string, folder: Owner): string {
  const owned = storesIn(stores).flatMap((store) => {
    const owner = ownerOf(store);
    return owner ? { store, owner } : [];
  });
  const moved = ({ owner }: { owner: Owner }) =>
    folder.identity !== undefined && owner.identity === folder.identity && !isAt(owner, owner.path);
  // A fresh clone or a restored backup at the same path takes over, unless the original has only been put aside.
  const stayed = ({ owner }: { owner: Owner }) =>
    owner.path === folder.path && (owner.identity === folder.identity || !isBesideItsPath(owner));
  const found = owned.find(moved) ?? owned.find(stayed);
  if (found) return found.store;
  const named = namedStore(stores, folder.path);
  for (let number = 1; ; number++) {
    const store = number === 1 ? named : `${named}-${number}`;
    if (!owned.some((one) => one.store === store)) return store;
  }
}

/** Records the store's folder, so that the store is found again after the folder is renamed. */
export function claimStore(store: string, folder: string): void {
  const [known, identity] = [ownerOf(store), identityOf(folder)];
  if (known?.path === folder && (known.identity === identity || !isFolder(folder))) return;
  mkdirSync(store, { recursive: true, mode: 0o700 });
  replaceSync(ownerFile(store), JSON.stringify({ path: folder, identity }));
}

export function disownStore(store: string): void {
  rmSync(ownerFile(store), { force: true });
}

export function storesIn(stores: string): string[] {
  const names = isFolder(stores) ? readdirSync(stores).sort() : [];
  return names.map((name) => path.join(stores, name)).filter(isFolder);
}

export function ownerOf(store: string): Owner | undefined {
  try {
    return Owner.parse(JSON.parse(readFileSync(ownerFile(store), 'utf8')));
  } catch {
    return undefined;
  }
}

function ownerFile(store: string): string {
  return path.join(store, 'folder.json');
}

function namedStore(stores: string, folder: string): string {
  const digest = createHash('sha256').update(folder).digest('hex').slice(0, 12);
  return path.join(stores, `${path.basename(folder)}-${digest}`);
}

/**
 * A folder's inode and birth time, which survive a rename but not a copy. An inode alone is reused at once, and the
 * device's number changes at boot.
 */
function identityOf(folder: string): string | undefined {
  try {
    const { ino, birthtimeNs } = statSync(folder, { bigint: true });
    return ino > 0 && birthtimeNs > 0 ? `${ino}-${birthtimeNs}` : undefined;
  } catch {
    return undefined;
  }
}

function isAt({ identity }: Owner, folder: string): boolean {
  return identity !== undefined && identityOf(folder) === identity;
}

function isBesideItsPath(owner: Owner): boolean {
  const parent = path.dirname(owner.path);
  try {
    return readdirSync(parent).some((name) => isAt(owner, path.join(parent, name)));
  } catch {
    return false;
  }
}
