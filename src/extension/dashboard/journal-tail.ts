import { createReadStream } from 'node:fs';
import { parseJournal } from '../../engine/journal';
import type { RunEvent } from '../../protocol/events';

const NEWLINE = 10;

/** Follows a journal as it grows, whichever process writes it. */
export class JournalTail {
  private offset = 0;
  private line = 1;

  constructor(private readonly file: string) {}

  /** The events since the last call, in small batches, so that a long journal does not hold up the extension host. */
  async *read(): AsyncGenerator<RunEvent[]> {
    // A torn last line is read again next time: it may be finished by then, or cut off by a resumed run.
    let torn: Buffer[] = [];
    for await (const chunk of createReadStream(this.file, { start: this.offset }) as AsyncIterable<Buffer>) {
      const whole = chunk.lastIndexOf(NEWLINE) + 1;
      if (whole === 0) {
        torn.push(chunk);
        continue;
      }
      const bytes = Buffer.concat([...torn, chunk.subarray(0, whole)]);
      torn = [chunk.subarray(whole)];
      const text = new TextDecoder().decode(bytes);
      const events = parseJournal(this.file, text, this.line);
      this.offset += bytes.length;
      this.line += text.split('\n').length - 1;
      yield events;
    }
  }
}
