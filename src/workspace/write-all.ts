import { chmod, rm } from 'node:fs/promises';
import { removeEntry } from './entries';
import { replaceFile } from './files';
import { syncStatOf } from './paths';

interface Write {
  file: string;
  before?: Buffer;
  after?: Buffer;
  movedFrom?: string;
}

/** Writes and deletes files under `root` or elsewhere. If one fails, those before it are put back. */
export async function writeAll(writes: Write[], root: string): Promise<void> {
  const modes = new Map(writes.map(({ file }) => [file, syncStatOf(file)?.mode]));
  const put = async (file: string, bytes: Buffer, mode?: number) => {
    await replaceFile(file, bytes);
    // Some file systems have no modes.
    if (mode !== undefined) await chmod(file, mode & 0o7777).catch(() => undefined);
  };
  const done: Write[] = [];
  try {
    // Deletions come last, so that a crash in the middle of a move loses nothing.
    for (const write of writes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
      const { file, after, movedFrom } = write;
      await (after ? put(file, after, movedFrom ? modes.get(movedFrom) : undefined) : rm(file));
      done.push(write);
    }
  } catch (error) {
    for (const { file, before } of done.reverse()) {
      await (before ? put(file, before, modes.get(file)) : removeEntry(file, [root]));
    }
    throw error;
  }
}
