import { lstatSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';

const FILES_AT_A_STRETCH = 1000;

/** The bytes that removing a folder would free. Links are not followed. */
export function bytesIn(folder: string): number {
  let total = 0;
  for (const size of sizesIn(folder)) total += size;
  return total;
}

/** `bytesIn` that yields to the event loop, for a folder that may hold whole checkouts. */
export async function measureFolder(folder: string): Promise<number> {
  let [total, files] = [0, 0];
  for (const size of sizesIn(folder)) {
    total += size;
    if (++files % FILES_AT_A_STRETCH === 0) await nextTick();
  }
  return total;
}

function* sizesIn(file: string): Generator<number> {
  try {
    const stats = lstatSync(file);
    if (!stats.isDirectory()) yield stats.nlink > 1 ? 0 : stats.size;
    else for (const name of readdirSync(file)) yield* sizesIn(path.join(file, name));
  } catch {
    // The file has just been removed, or cannot be read.
  }
}
