import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { codeOf } from '../protocol/errors';
import { isInside, PROTECTED_NAMES, realPath } from './paths';
import { processStamp } from './process-stamp';
import type { Wall } from './sandbox-walls';

/** The sticky bit tells a placeholder from a folder of the user's, also after a crash. */
const MARK = 0o1000;

/** How many confined commands of this process are running in each checkout, by the main folder's storage. */
const holds = new Map<string, Map<string, number>>();

/**
 * bubblewrap can protect only what exists, so each missing path in the checkout becomes an empty folder, which git
 * does not see. Removing one lifts its wall in every sandbox, so they stay until the last command has ended.
 */
export function holdPlaceholders(storage: string, checkout: string, walls: Wall[]): () => void {
  const counts = holds.get(storage) ?? new Map<string, number>();
  const note = path.join(holdersFolder(storage), String(process.pid));
  mkdirSync(holdersFolder(storage), { recursive: true });
  if (counts.size === 0) writeFileSync(note, processStamp(process.pid) ?? '');
  for (const { path: place } of walls) {
    if (isInside(checkout, place) && !existsSync(place)) makePlaceholder(place);
  }
  holds.set(storage, counts.set(checkout, (counts.get(checkout) ?? 0) + 1));

  return () => {
    const left = (counts.get(checkout) ?? 1) - 1;
    if (left > 0) return void counts.set(checkout, left);
    counts.delete(checkout);
    if (counts.size === 0) rmSync(note, { force: true });
    removePlaceholders(storage, checkout);
  };
}

function makePlaceholder(place: string): void {
  try {
    mkdirSync(place, { recursive: true, mode: 0o777 | MARK });
  } catch (error) {
    // The command cannot create it either.
    if (codeOf(error) !== 'ENOTDIR' && codeOf(error) !== 'EROFS') throw error;
  }
}

/** Does nothing while a confined command, of this process or another, needs them. */
export function removePlaceholders(storage: string, checkout: string): void {
  if (process.platform !== 'linux' || holds.get(storage)?.has(checkout) || heldElsewhere(storage)) return;
  for (const place of [...PROTECTED_NAMES, '.github'].map((name) => realPath(checkout, name))) {
    try {
      const { mode } = lstatSync(place);
      if (!(mode & MARK) || !isInside(checkout, place)) continue;
      if (readdirSync(place).length === 0) rmdirSync(place);
      else chmodSync(place, mode & ~MARK);
    } catch {
      // It is not there, or somebody has just put it to use.
    }
  }
}

function heldElsewhere(storage: string): boolean {
  const folder = holdersFolder(storage);
  const others = (existsSync(folder) ? readdirSync(folder) : []).filter((pid) => Number(pid) !== process.pid);
  return others.some((pid) => {
    const stamp = processStamp(Number(pid));
    const note = path.join(folder, pid);
    if (stamp && existsSync(note) && stamp === readFileSync(note, 'utf8')) return true;
    if (!stamp) rmSync(note, { force: true });
    return false;
  });
}

function holdersFolder(storage: string): string {
  return path.join(storage, 'sandboxes');
}
