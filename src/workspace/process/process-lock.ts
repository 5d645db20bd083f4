import { randomUUID } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../protocol/errors';
import { processStamp } from './process-stamp';

/**
 * A lock that is free the moment its holder dies. Each taker links the next numbered file into the folder, which only
 * one can do, so two that find the same dead holder cannot both succeed.
 */
export function takeLock(folder: string): { release: () => void } | { heldBy: number } {
  mkdirSync(folder, { recursive: true });
  const draft = path.join(folder, randomUUID());
  writeFileSync(draft, `${process.pid}\n${processStamp(process.pid)}`);
  try {
    for (;;) {
      const latest = latestNumber(folder);
      const heldBy = liveHolder(path.join(folder, String(latest)));
      if (heldBy !== undefined) return { heldBy };
      const file = path.join(folder, String(latest + 1));
      try {
        linkSync(draft, file);
        return { release: () => existsSync(file) && truncateSync(file) };
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  } finally {
    rmSync(draft);
  }
}

/** The id of the live process that holds the lock. */
export function lockHolder(folder: string): number | undefined {
  return existsSync(folder) ? liveHolder(path.join(folder, String(latestNumber(folder)))) : undefined;
}

function latestNumber(folder: string): number {
  return Math.max(
    0,
    ...readdirSync(folder)
      .filter((name) => /^\d+$/.test(name))
      .map(Number),
  );
}

function liveHolder(file: string): number | undefined {
  const [pid, stamp] = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return pid && processStamp(Number(pid)) === stamp ? Number(pid) : undefined;
}
