import { closeSync, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import { z } from 'zod';
import { Refusal } from '../protocol/errors';
import type { RunEvent } from '../protocol/events';

const FORMAT = 1;

const Header = z.object({ format: z.int().positive() });
const NEWLINE = 10;

/** A journal's events, and the length of its whole lines. A torn last line is left out. */
export function readJournal(file: string): { events: RunEvent[]; length: number } {
  const bytes = readFileSync(file);
  const length = bytes.lastIndexOf(NEWLINE) + 1;
  return {
    events: length === 0 ? [] : parseJournal(file, new TextDecoder().decode(bytes.subarray(0, length)), 1),
    length,
  };
}

/** The events in some whole lines of a journal. `firstLine` counts from 1, which is the header. */
export function parseJournal(file: string, text: string, firstLine: number): RunEvent[] {
  return text.split('\n').flatMap((line, index) => {
    const number = firstLine + index;
    if (number === 1) checkHeader(file, line);
    if (number === 1 || line.trim() === '') return [];
    const event = parseLine(line);
    if (!isEvent(event)) throw damaged(file, number);
    return [event];
  });
}

function checkHeader(file: string, line: string): void {
  const format = Header.safeParse(parseLine(line)).data?.format;
  if (format === undefined) throw damaged(file, 1);
  if (format > FORMAT) throw new Refusal(`${file} has format ${format}, from a newer Swarm. Update Swarm to open it.`);
}

function damaged(file: string, line: number): Refusal {
  const advice = `To keep the work before it, copy the file, then delete line ${line} and all after it.`;
  return new Refusal(`${file} is damaged at line ${line}, and was left as it is. ${advice}`);
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function isEvent(value: unknown): value is RunEvent {
  return typeof value === 'object' && value !== null && 'type' in value && 'at' in value;
}

/** Appends in batches. What a failed write left out is kept, and goes first the next time. */
export class Journal {
  private readonly descriptor: number;
  private lines: string[] = [];
  private unwritten = Buffer.alloc(0);

  constructor(
    file: string,
    private length: number,
  ) {
    this.descriptor = openSync(file, length === 0 ? 'w' : 'r+', 0o600);
    ftruncateSync(this.descriptor, length);
    if (length === 0) this.lines.push(`${JSON.stringify({ format: FORMAT })}\n`);
  }

  append(event: RunEvent): void {
    this.lines.push(`${JSON.stringify(event)}\n`);
  }

  flush(): void {
    if (this.lines.length > 0) this.unwritten = Buffer.concat([this.unwritten, Buffer.from(this.lines.join(''))]);
    this.lines = [];
    while (this.unwritten.length > 0) {
      const written = writeSync(this.descriptor, this.unwritten, 0, this.unwritten.length, this.length);
      this.length += written;
      this.unwritten = this.unwritten.subarray(written);
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
