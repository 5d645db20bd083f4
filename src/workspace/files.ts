import { readFile, stat } from 'node:fs/promises';
import { codeOf, Refusal } from '../protocol/errors';

export const LARGEST_FILE = 20 * 1024 * 1024;

/** A regular file's bytes, or undefined when there is none. */
export async function readBytes(file: string): Promise<Buffer | undefined> {
  try {
    const stats = await stat(file);
    if (stats.isDirectory()) throw new Refusal(`${file} is a folder. List it with Glob.`);
    if (!stats.isFile()) throw new Refusal(`${file} is not a regular file.`);
    if (stats.size > LARGEST_FILE) throw new Refusal(`${file} is larger than 20 MB. Search it with Grep.`);
    return await readFile(file);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

const writing = new Map<string, Promise<unknown>>();

/** Runs `work` after all earlier work on the same real path, whichever agent or run queued it. */
export function withFileLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  const result = (writing.get(file) ?? Promise.resolve()).then(work, work);
  const forget = () => writing.get(file) === result && writing.delete(file);
  writing.set(file, result);
  result.then(forget, forget);
  return result;
}
