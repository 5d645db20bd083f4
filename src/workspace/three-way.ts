import { mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { diff3Merge } from 'node-diff3';
import writeFileAtomic from 'write-file-atomic';
import { readBytes, withFileLock } from './files';

/** The change from one content to another. Undefined is no file. */
export interface Edit {
  file: string;
  from: Buffer | undefined;
  to: Buffer | undefined;
}

const CONFLICT = Symbol('conflict');

/** Applies the edits, in order, to the files as they are now. If any conflicts, none is applied; returns those files. */
export function applyEdits(edits: Edit[]): Promise<string[]> {
  const files = [...new Set(edits.map((edit) => edit.file))].sort();
  const withAllLocks = files.reduceRight(
    (work, file) => () => withFileLock(file, work),
    () => applyLocked(files, edits),
  );
  return withAllLocks();
}

async function applyLocked(files: string[], edits: Edit[]): Promise<string[]> {
  const original = new Map<string, Buffer | undefined>();
  for (const file of files) original.set(file, await readBytes(file));
  const merged = new Map(original);
  const conflicts = new Set<string>();
  for (const edit of edits) {
    const result = merge(merged.get(edit.file), edit);
    if (result === CONFLICT) conflicts.add(edit.file);
    else merged.set(edit.file, result);
  }
  if (conflicts.size > 0) return [...conflicts];

  const written: string[] = [];
  try {
    for (const file of files) {
      await put(file, merged.get(file));
      written.push(file);
    }
  } catch (error) {
    for (const file of written) await put(file, original.get(file));
    throw error;
  }
  return [];
}

function merge(now: Buffer | undefined, { from, to }: Edit): Buffer | undefined | typeof CONFLICT {
  const same = (a?: Buffer, b?: Buffer) => (a && b ? a.equals(b) : a === b);
  if (same(now, from) || same(now, to)) return to;
  if (!now || !from || !to) return CONFLICT;
  const lines = (bytes: Buffer) => bytes.toString('latin1').split(/(?<=\n)/);
  const regions = diff3Merge(lines(now), lines(from), lines(to));
  if (regions.some((region) => region.conflict)) return CONFLICT;
  return Buffer.from(regions.flatMap((region) => region.ok ?? []).join(''), 'latin1');
}

async function put(file: string, bytes: Buffer | undefined): Promise<void> {
  if (!bytes) return rm(file, { force: true });
  await mkdir(path.dirname(file), { recursive: true });
  await writeFileAtomic(file, bytes);
}
