import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import type { RunEvent } from '../../protocol/events';
import { linesOf } from '../../workspace/files/file-lines';
import { LargeParts } from './parts';
import { FORMAT, formatOf, type JournalPaths } from './reader';

const HEADER = JSON.stringify({ format: FORMAT });

/** Appends events to the journal file in batches. What a failed write left out is kept, and written first next time. */
export class Journal {
  private descriptor?: number;
  private readonly parts: LargeParts;
  private readonly lines: string[] = [];
  private unwritten = Buffer.alloc(0);
  private hasCurrentHeader: boolean;

  constructor(
    private readonly paths: JournalPaths,
    private length: number,
  ) {
    this.parts = new LargeParts(paths.contents);
    this.descriptor = openSync(paths.journal, length === 0 ? 'w' : 'r+', 0o600);
    if (fstatSync(this.descriptor).size > length) ftruncateSync(this.descriptor, length);
    this.hasCurrentHeader = length === 0;
    if (length === 0) this.lines.push(`${HEADER}\n`);
  }

  /** Whether the file has every event so far. */
  get isComplete(): boolean {
    return this.lines.length === 0 && this.unwritten.length === 0;
  }

  append(event: RunEvent): void {
    const stored = event.type === 'tool.finished' ? { ...event, result: this.parts.setAside(event.result) } : event;
    this.lines.push(`${JSON.stringify(stored)}\n`);
  }

  flush(): void {
    const { descriptor } = this;
    if (this.isComplete) return;
    // A closed descriptor's number may be another file's by now.
    if (descriptor === undefined) throw new Error('the run is closed');
    if (this.parts.areWaiting) {
      this.updateHeader(descriptor);
      // First, so that no line names a file that is not there.
      this.parts.write();
    }
    const added = Buffer.from(this.lines.join(''));
    this.unwritten = this.unwritten.length > 0 ? Buffer.concat([this.unwritten, added]) : added;
    // Emptied, not replaced: a dropped array that has been promoted keeps its lines alive until a full collection.
    this.lines.length = 0;
    while (this.unwritten.length > 0) {
      const written = writeSync(descriptor, this.unwritten, 0, this.unwritten.length, this.length);
      this.length += written;
      this.unwritten = this.unwritten.subarray(written);
    }
  }

  /** Resolves when what was flushed would outlast a power cut. Not every file system can promise that. */
  sync(): Promise<void> {
    return new Promise((resolve) =>
      this.descriptor === undefined ? resolve() : fdatasync(this.descriptor, () => resolve()),
    );
  }

  close(): void {
    const { descriptor } = this;
    this.descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }

  /** Upgrades an older journal. Format 2 only adds parts that are stored beside it, so only the header changes. */
  private updateHeader(descriptor: number): void {
    if (this.hasCurrentHeader) return;
    const [header] = linesOf(this.paths.journal);
    if (header && formatOf(this.paths.journal, header) < FORMAT) {
      writeSync(descriptor, HEADER.padEnd(header.length - 1), 0);
    }
    this.hasCurrentHeader = true;
  }
}
