import { setImmediate as nextTick } from 'node:timers/promises';
import type { RunEvent } from '../../protocol/events';
import type { Location } from '../../workspace/paths/storage';
import { JournalReader } from '../journal/reader';
import { runPaths } from '../journal/run-paths';

const BYTES_PER_TICK = 256 * 1024;

/** Follows a journal as it grows, whichever process writes it. */
export class JournalTail {
  private readonly reader: JournalReader;

  constructor(location: Location, run: string) {
    this.reader = new JournalReader(runPaths(location, run));
  }

  /** Passes on the events since the last call. Yields to the event loop, so that a long journal blocks nothing. */
  async read(take: (event: RunEvent) => void): Promise<{ grew: boolean }> {
    const { reader } = this;
    const before = reader.length;
    let lastBreak = before;
    for (const event of reader.read()) {
      take(event);
      if (reader.length - lastBreak < BYTES_PER_TICK) continue;
      lastBreak = reader.length;
      await nextTick();
    }
    return { grew: reader.length > before };
  }
}
