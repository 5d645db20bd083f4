import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import path from 'node:path';
import { codeOf } from '../../protocol/errors';
import { killFamily } from './process-family';
import { isMarkedProcess, markProcess, processStamp } from './process-stamp';

/** Records a process group, so that it can be found after a crash. Returns the function that removes the record. */
export function recordProcess(folder: string, pid: number): () => void {
  const file = path.join(folder, String(pid));
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, markProcess(pid));
  return () => rmSync(file, { force: true });
}

/** Kills the recorded process groups, but for any whose id has since gone to another process. */
export async function killOrphans(folder: string): Promise<void> {
  const pids = (existsSync(folder) ? readdirSync(folder) : []).map(Number).filter((pid) => pid > 1);
  await Promise.all(
    pids.map(async (pid) => {
      const file = path.join(folder, String(pid));
      const note = readNote(file);
      if (!note) return;
      const stamp = processStamp(pid);
      // A group can outlive its shell. Its id is not reused while it lives, unless the machine has restarted.
      const sinceBoot = note.at > Date.now() - uptime() * 1000;
      if (stamp === undefined ? sinceBoot : isMarkedProcess(stamp, note.mark)) await killFamily(pid);
      rmSync(file, { force: true });
    }),
  );
}

/** Undefined when another window, opening at the same moment, has already removed the record. */
function readNote(file: string): { at: number; mark: string } | undefined {
  try {
    return { at: statSync(file).mtimeMs, mark: readFileSync(file, 'utf8') };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
