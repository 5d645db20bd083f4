import { linkSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import { codeOf } from '../../protocol/errors';

/**
 * Hard-links a repository's objects into another object folder. That copies nothing, and they stay whatever the
 * repository then does with its own. Returns how many were loose. Throws where links cannot be made.
 */
export async function linkObjects(from: string, to: string, signal?: AbortSignal): Promise<number> {
  let loose = 0;
  // Packs come last: a `git gc` that is running writes its pack before it removes the loose ones.
  for (const folder of (await readdir(from)).filter((name) => /^[\da-f]{2}$/.test(name))) {
    signal?.throwIfAborted();
    const names = (await namesIn(path.join(from, folder))).filter((name) => /^[\da-f]+$/.test(name));
    await mkdir(path.join(to, folder), { recursive: true });
    for (const name of names) link(`${from}/${folder}/${name}`, `${to}/${folder}/${name}`, 'ENOENT');
    loose += names.length;
  }
  await mkdir(path.join(to, 'pack'), { recursive: true });
  for (const index of (await namesIn(path.join(from, 'pack'))).filter((name) => /^[^.].*\.idx$/.test(name))) {
    for (const name of [index.replace(/idx$/, 'pack'), index]) link(`${from}/pack/${name}`, `${to}/pack/${name}`);
  }
  return loose;
}

/** Synchronous, as a trip through the thread pool costs more than a link. */
function link(from: string, to: string, harmless?: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST' && (!harmless || codeOf(error) !== harmless)) throw error;
  }
}

async function namesIn(folder: string): Promise<string[]> {
  try {
    return await readdir(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}
