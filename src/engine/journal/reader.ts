import * as z from 'zod';
import { Refusal } from '../../protocol/errors';
import type { RunEvent, ToolResult } from '../../protocol/events';
import { isMap } from '../../protocol/is-map';
import { linesOf } from '../../workspace/files/file-lines';
import { attachParts, forgetParts } from './parts';
import { Relocation } from './relocation';
import type { RunPaths } from './run-paths';

export const FORMAT = 2;

export type JournalPaths = Pick<RunPaths, 'journal' | 'contents' | 'folder' | 'storage'>;

const Header = z.object({ format: z.int().positive() });
const decoder = new TextDecoder();

/** Reads a journal a line at a time, whichever process writes it. Paths are updated if the folder has moved. */
export class JournalReader {
  /** The length of the whole lines read so far, in bytes. */
  length = 0;
  private lines = 0;
  private readonly relocation: Relocation;

  constructor(private readonly paths: JournalPaths) {
    this.relocation = new Relocation(paths);
  }

  /** Where the journal last says that the run's folder is. */
  get recordedFolder(): string | undefined {
    return this.relocation.recorded;
  }

  /**
   * The events since the last call. A torn last line is read again next time: it may be finished by then, or cut off
   * by a resumed run. Once the next event is asked for, a tool result's long parts leave memory and are read on demand.
   */
  *read(): Generator<RunEvent, undefined> {
    const { journal, contents } = this.paths;
    for (const line of linesOf(journal, this.length)) {
      const start = this.length;
      const event = this.eventIn(line);
      this.length += line.length;
      this.lines++;
      if (!event) continue;
      this.relocation.apply(event);
      const inLine = event.type === 'tool.finished' ? attachParts(event.result, contents) : [];
      yield event;
      if (inLine.length > 0) forgetParts(inLine, resultAt.bind(undefined, journal, start));
    }
  }

  private eventIn(line: Buffer): RunEvent | undefined {
    const { journal } = this.paths;
    if (this.lines === 0) return void formatOf(journal, line);
    const value = parseLine(line);
    if (isEvent(value)) return value;
    if (decoder.decode(line).trim() === '') return undefined;
    throw damaged(journal, this.lines + 1);
  }
}

/** A journal's format. Refuses a first line that is no header, or that a newer Swarm wrote. */
export function formatOf(file: string, header: Buffer): number {
  const format = Header.safeParse(parseLine(header)).data?.format;
  if (format === undefined) throw damaged(file, 1);
  if (format > FORMAT) throw new Refusal(`${file} has format ${format}, from a newer Swarm. Update Swarm to open it.`);
  return format;
}

function resultAt(file: string, start: number): ToolResult | undefined {
  const [line] = linesOf(file, start);
  const event = line && parseLine(line);
  return isEvent(event) && event.type === 'tool.finished' ? event.result : undefined;
}

function damaged(file: string, line: number): Refusal {
  const advice = `To keep the work before it, copy the file, then delete line ${line} and all after it.`;
  return new Refusal(`${file} is damaged at line ${line}, and was left as it is. ${advice}`);
}

function parseLine(line: Buffer): unknown {
  try {
    return JSON.parse(decoder.decode(line));
  } catch {
    return undefined;
  }
}

function isEvent(value: unknown): value is RunEvent {
  if (!isMap(value) || !('type' in value && 'at' in value)) return false;
  if (value.type !== 'tool.finished') return true;
  const { result } = value;
  return isMap(result) && (result.images === undefined || (Array.isArray(result.images) && result.images.every(isMap)));
}
