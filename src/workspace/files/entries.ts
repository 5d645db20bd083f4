import { mkdir, readdir, readFile, readlink, rm, rmdir, symlink } from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../../protocol/errors';
import type { FileKind } from '../../protocol/work';
import { isInside } from '../paths/paths';
import { replaceFile, statOf } from './files';
import type { Expected } from './swap';

/** A file's content, or a link's target. Without a kind, it is a file of whatever mode. */
export interface Entry {
  bytes: Buffer;
  kind?: FileKind;
}

/** The file or link that stands where the path needs a folder. */
export async function blockerOf(file: string): Promise<string | undefined> {
  const folder = path.dirname(file);
  if (folder === file) return undefined;
  const [above, stats] = await Promise.all([blockerOf(folder), statOf(folder)]);
  return above ?? (stats && !stats.isDirectory() ? folder : undefined);
}

/** Reads a file or a link, and follows no link at any level of the path. Undefined for a folder. */
export async function readEntry(file: string): Promise<Entry | undefined> {
  const stats = await statOf(file);
  if (!stats || stats.isDirectory() || (await blockerOf(file))) return undefined;
  if (stats.isSymbolicLink()) return { bytes: await readlink(file, 'buffer'), kind: 'link' };
  if (!stats.isFile()) throw new Refusal(`${file} is not a regular file.`);
  return { bytes: await readFile(file), kind: stats.mode & 0o100 ? 'executable' : 'file' };
}

/** Whether an entry can be put at the path once the `leaving` ones are gone. */
export async function hasRoom(file: string, leaving: ReadonlySet<string>): Promise<boolean> {
  const blocker = await blockerOf(file);
  if (blocker) return leaving.has(blocker);
  return !(await statOf(file))?.isDirectory() || holdsOnly(file, leaving);
}

async function holdsOnly(folder: string, leaving: ReadonlySet<string>): Promise<boolean> {
  for (const item of await readdir(folder, { withFileTypes: true })) {
    const file = path.join(folder, item.name);
    if (!(item.isDirectory() ? await holdsOnly(file, leaving) : leaving.has(file))) return false;
  }
  return true;
}

/** Writes a file or a link. Check `hasRoom` first. */
export async function putEntry(file: string, { bytes, kind }: Entry, expected?: Expected): Promise<void> {
  if (kind === 'link' || (await statOf(file))?.isDirectory()) await rm(file, { force: true, recursive: true });
  if (kind !== 'link') return replaceFile(file, bytes, kind && kind === 'executable', expected);
  await mkdir(path.dirname(file), { recursive: true });
  await symlink(bytes, file);
}

/** Removes a file, and the folders that this leaves empty, as far up as the `kept` folder that contains them. */
export async function removeEntry(file: string, kept: readonly string[]): Promise<void> {
  await rm(file, { force: true });
  const mayGo = (folder: string) =>
    kept.some((root) => isInside(root, folder)) && !kept.some((root) => isInside(folder, root));
  try {
    for (let folder = path.dirname(file); mayGo(folder); folder = path.dirname(folder)) await rmdir(folder);
  } catch {
    // The folder is not empty.
  }
}
