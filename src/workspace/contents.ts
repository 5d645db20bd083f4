import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import writeFileAtomic from 'write-file-atomic';

export function digestOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Keeps a copy under its digest, and returns that. */
export async function storeContent(store: string, bytes: Buffer): Promise<string> {
  const digest = digestOf(bytes);
  const file = path.join(store, digest);
  if (existsSync(file)) return digest;
  await mkdir(store, { recursive: true });
  await writeFileAtomic(file, bytes, { fsync: false, mode: 0o600 });
  return digest;
}
