import { closeSync, openSync, readSync } from 'node:fs';

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 10;

/** A file's lines from a byte on, each with its line break, read as they are asked for. A torn last line is left out. */
export function* linesOf(file: string, start = 0): Generator<Buffer, undefined> {
  const descriptor = openSync(file, 'r');
  try {
    let begun: Buffer[] = [];
    for (let position = start; ;) {
      const space = Buffer.allocUnsafe(CHUNK_BYTES);
      const chunk = space.subarray(0, readSync(descriptor, space, 0, CHUNK_BYTES, position));
      if (chunk.length === 0) return;
      position += chunk.length;
      let from = 0;
      for (let end; (end = chunk.indexOf(NEWLINE, from) + 1) > 0; from = end) {
        const rest = chunk.subarray(from, end);
        yield begun.length > 0 ? Buffer.concat([...begun, rest]) : rest;
        begun = [];
      }
      if (from < chunk.length) begun.push(chunk.subarray(from));
    }
  } finally {
    closeSync(descriptor);
  }
}
