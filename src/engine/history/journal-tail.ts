import { setImmediate as breathe } from 'node:timers/promises';
import { JournalReader, type JournalPaths } from '../journal/reader';
import type { RunEvent } from '../../protocol/events';

const BYTES_AT_A_STRETCH = 256 * 1024;

/** Follows a journal as it grows, whichever process writes it. */
export class JournalTail {
  private readonly reader: JournalReader;

  constructor(paths: JournalPaths) {
    this.reader = new JournalReader(paths);
  }

  /** Hands over the events since the last call, with breaks, so that a long journal does not hold up the extension host. */
  async read(take: (event: RunEvent) => void): Promise<{ grew: boolean }> {
    const { reader } = this;
    const before = reader.length;
    let lastBreak = before;
    for (const event of reader.read()) {
      take(event);
      if (reader.length - lastBreak < BYTES_AT_A_STRETCH) continue;
      lastBreak = reader.length;
      await breathe();
    }
    return { grew: reader.length > before };
  }
}
