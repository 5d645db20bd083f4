import { execFile } from 'node:child_process';
import { closeSync, constants, fstatSync, mkdirSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';

const LARGEST_PIPE = 1024 * 1024;

/** Where a command's standard output and standard error go, in the order written. */
export interface CommandLog {
  /** The descriptor to give to the command. */
  fd: number;
  size(): number;
  append(text: string): void;
  /** Makes sure that all that the command has written so far is in the file. */
  flush(): void;
  close(): void;
}

export async function openLog(logPath: string): Promise<CommandLog> {
  mkdirSync(path.dirname(logPath), { recursive: true });
  // On Linux `>/dev/stderr` opens the log anew, which would empty a file and fails on the sockets that Node offers.
  const ends = process.platform === 'linux' ? await openPipe(`${logPath}.pipe`) : undefined;
  const file = openSync(logPath, 'a');
  const write = (bytes: Buffer) => {
    try {
      writeSync(file, bytes);
    } catch {
      // The disk is full. The journal is on it too, and reports that.
    }
  };
  const pipe = ends && new Socket({ fd: ends.reading, writable: false }).on('data', write);
  const flush = () => {
    if (!ends) return;
    const buffer = Buffer.allocUnsafe(LARGEST_PIPE);
    try {
      write(buffer.subarray(0, readSync(ends.reading, buffer)));
    } catch {
      // Nothing is waiting.
    }
  };
  return {
    fd: ends?.writing ?? file,
    size: () => fstatSync(file).size,
    append: (text) => write(Buffer.from(text)),
    flush,
    close() {
      flush();
      pipe?.destroy();
      if (ends) closeSync(ends.writing);
      closeSync(file);
    },
  };
}

async function openPipe(name: string): Promise<{ reading: number; writing: number }> {
  await promisify(execFile)('mkfifo', ['-m', '600', name]);
  const ends = { reading: openSync(name, constants.O_RDONLY | constants.O_NONBLOCK), writing: openSync(name, 'w') };
  rmSync(name);
  return ends;
}
