import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { Refusal } from '../../protocol/errors';

/** The file is binary, UTF-16 or in a code page. `line` is the first that shows it. */
export class NotUtf8 extends Refusal {
  constructor(readonly line: number) {
    super('The file is not UTF-8 text. Save it as UTF-8.');
  }
}

interface ReadOptions {
  /** For prose: bytes that are not UTF-8 become U+FFFD. A binary or UTF-16 file is still refused. */
  lossy?: boolean;
  /** Reads only the start of the file. The cut may split a character, so it goes with `lossy`. */
  mostBytes?: number;
}

/**
 * Reads one of Swarm's own inputs as UTF-8, without its BOM and with LF line ends. Files that agents edit must keep
 * their bytes, and go through `decodeText`.
 */
export function readText(file: string, { lossy, mostBytes }: ReadOptions = {}): string {
  const bytes = mostBytes === undefined ? readFileSync(file) : readStart(file, mostBytes);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const wrong = text.indexOf(lossy || isUtf8(bytes) ? '\0' : '\uFFFD');
  if (wrong >= 0) throw new NotUtf8(text.slice(0, wrong).split('\n').length);
  return text;
}

function readStart(file: string, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const descriptor = openSync(file, 'r');
  try {
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
