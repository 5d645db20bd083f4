import { link, mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import { codeOf } from '../../protocol/errors';

/** The system makes one link at a time in a folder, so only several folders keep several cores busy. */
const FOLDERS_AT_ONCE = 4;

/**
 * Hard-links a repository's objects into another object folder. That copies nothing, and they stay whatever the
 * repository then does with its own. Returns how many were loose. Throws where links cannot be made.
 */
export async function linkObjects(from: string, to: string, signal?: AbortSignal): Promise<number> {
  let loose = 0;
  const waiting = (await readdir(from)).filter((name) => /^[\da-f]{2}$/.test(name));
  const linkFolders = async () => {
    for (let folder; (folder = waiting.pop());) {
      signal?.throwIfAborted();
      const names = (await namesIn(path.join(from, folder))).filter((name) => /^[\da-f]+$/.test(name));
      await mkdir(path.join(to, folder), { recursive: true });
      await Promise.all(
        names.map((name) => linkOnce(`${from}/${folder}/${name}`, `${to}/${folder}/${name}`, 'ENOENT')),
      );
      loose += names.length;
    }
  };
  await Promise.all(Array.from({ length: FOLDERS_AT_ONCE }, linkFolders));
  // Packs come last: a `git gc` that is running writes its pack before it removes the loose ones.
  await mkdir(path.join(to, 'pack'), { recursive: true });
  for (const index of (await namesIn(path.join(from, 'pack'))).filter((name) => /^[^.].*\.idx$/.test(name))) {
    for (const name of [index.replace(/idx$/, 'pack'), index])
      await linkOnce(`${from}/pack/${name}`, `${to}/pack/${name}`);
  }
  return loose;
}

function linkOnce(from: string, to: string, harmless?: string): Promise<void> {
  return link(from, to).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST' && (!harmless || codeOf(error) !== harmless)) throw error;
  });
}

async function namesIn(folder: string): Promise<string[]> {
  try {
    return await readdir(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}
