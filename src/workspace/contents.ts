import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { replaceFile, withFileLock } from './files';

export function digestOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Keeps a copy under its digest, and returns that. */
export async function storeContent(store: string, bytes: Buffer): Promise<string> {
  const digest = digestOf(bytes);
  const file = path.join(store, digest);
  await withFileLock(file, async () => (existsSync(file) ? undefined : replaceFile(file, bytes)));
  return digest;
}

export function loadContent(store: string, digest: string): Promise<Buffer> {
  return readFile(path.join(store, digest));
}
