import { chmod } from 'node:fs/promises';
import { messageOf, Refusal } from '../../protocol/errors';
import { syncStatOf } from '../paths/paths';
import { removeEntry } from './entries';
import { removeFile, replaceFile } from './files';

/** An editor opens a file, and only then empties and fills it. */
const GRACE_MS = 5;

interface Write {
  file: string;
  before?: Buffer;
  after?: Buffer;
  movedFrom?: string;
}

/**
 * Writes and deletes files under `root` or elsewhere, each only while it holds its `before`. If one fails, those before
 * it are put back. Whatever happens, `written` ends up with the files that stay changed.
 */
export async function writeAll(writes: Write[], root: string, written: Set<string>): Promise<void> {
  const modes = new Map(writes.map(({ file }) => [file, syncStatOf(file)?.mode]));
  const done: Write[] = [];
  try {
    // Deletions come last, so that a crash in the middle of a move loses nothing.
    for (const write of writes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
      const { file, before, after, movedFrom } = write;
      await change(file, before, after, movedFrom ? modes.get(movedFrom) : undefined);
      done.push(write);
      written.add(file);
    }
  } catch (error) {
    for (const { file, before, after } of done.reverse()) {
      try {
        await change(file, after, before, modes.get(file));
        if (!before) await removeEntry(file, [root]);
        written.delete(file);
      } catch {
        // Someone has saved over it, or the disk is full. The others can still be put back.
      }
    }
    if (written.size === 0) throw error;
    throw new Refusal(`${messageOf(error)}\nAlready changed, and not put back: ${[...written].join(', ')}.`);
  }
}

async function change(file: string, from: Buffer | undefined, to: Buffer | undefined, mode?: number): Promise<void> {
  if (!to) return from && removeFile(file, from);
  await replaceFile(file, to, undefined, { bytes: from, graceMs: GRACE_MS });
  // Some file systems have no modes.
  if (mode !== undefined) await chmod(file, mode & 0o7777).catch(() => undefined);
}
