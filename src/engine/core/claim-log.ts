import { randomBytes } from 'node:crypto';
import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { isFolder, syncStatOf } from '../../workspace/paths/paths';
import { lockHolder } from '../../workspace/process/process-lock';

// Each run tells the others what its agents hold and were given, in a file that only grows. Paths are absolute, and the
// folder is the same for all projects, since a run that starts in a subfolder has a store of its own.

const Header = z.object({ run: z.string(), lock: z.string(), pid: z.int() });
const Entry = z.object({
  agent: z.string(),
  /** An entry without a name releases all of the agent's claims. */
  name: z.string().optional(),
  holds: z.string().optional(),
  frees: z.string().optional(),
  given: z.object({ workspace: z.string(), files: z.array(z.string()) }).optional(),
});
type Header = z.infer<typeof Header>;
export type ClaimEntry = z.infer<typeof Entry>;

export interface Claimant {
  name: string;
  held: Set<string>;
  given?: ClaimEntry['given'];
}

/** The claims of one run, as far as its file has been read. */
class RunClaims {
  header?: Header;
  readonly agents = new Map<string, Claimant>();
  private position = 0;

  constructor(private readonly file: string) {}

  /** Whether the run is open. Off Linux this starts a process, so ask only about a claim that is in the way. */
  isOpen(): boolean {
    return this.header !== undefined && lockHolder(this.header.lock) === this.header.pid;
  }

  catchUp(): this {
    const bytes = readFrom(this.file, this.position);
    const length = bytes.lastIndexOf('\n') + 1;
    this.position += length;
    for (const line of bytes.toString('utf8', 0, length).split('\n').filter(Boolean)) {
      if (this.header) this.apply(Entry.safeParse(parseLine(line)).data);
      else this.header = Header.safeParse(parseLine(line)).data;
    }
    return this;
  }

  private apply(entry: ClaimEntry | undefined): void {
    if (!entry) return;
    const { agent, name, holds, frees, given } = entry;
    if (name === undefined) return void this.agents.delete(agent);
    const claimant = this.agents.get(agent) ?? { name, held: new Set<string>() };
    this.agents.set(agent, claimant);
    if (holds) claimant.held.add(holds);
    if (frees) claimant.held.delete(frees);
    claimant.given ??= given;
  }
}

/** Writes this run's claims file, and reads those of other runs. */
export class ClaimLog {
  private file?: string;
  private others = new Map<string, RunClaims>();

  constructor(
    private readonly folder: string,
    private readonly header: Header,
  ) {}

  append(entry: ClaimEntry): void {
    try {
      // On a line of its own, even after one that a full disk cut short.
      appendFileSync((this.file ??= this.begin()), `\n${JSON.stringify(entry)}\n`);
    } catch {
      // The disk is full. Other runs still cannot write over a change that they have not read.
    }
  }

  /** Removes all of this run's claims, including those from when it was open before. */
  clear(): void {
    this.file = undefined;
    for (const name of this.names().filter((one) => this.isOwn(one))) this.remove(name);
  }

  /** The claims of all other runs, including closed and crashed ones. */
  otherRuns(): RunClaims[] {
    const names = this.names().filter((name) => !this.isOwn(name));
    const read = (name: string) => (this.others.get(name) ?? new RunClaims(path.join(this.folder, name))).catchUp();
    this.others = new Map(names.map((name) => [name, read(name)]));
    return [...this.others.values()];
  }

  /** Creates the claims file, under a new name each time, so that no reader mistakes it for one that it has read. */
  private begin(): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.otherRuns();
    for (const [name, other] of this.others) if (other.header && !other.isOpen()) this.remove(name);
    const file = path.join(this.folder, `${this.header.run}.${randomBytes(4).toString('hex')}`);
    appendFileSync(file, `${JSON.stringify(this.header)}\n`);
    return file;
  }

  private names(): string[] {
    return isFolder(this.folder) ? readdirSync(this.folder) : [];
  }

  private isOwn(name: string): boolean {
    return name.startsWith(`${this.header.run}.`);
  }

  private remove(name: string): void {
    rmSync(path.join(this.folder, name), { force: true });
  }
}

function readFrom(file: string, position: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, (syncStatOf(file)?.size ?? 0) - position));
  if (bytes.length === 0) return bytes;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, position));
  } catch {
    // The log's run has just ended.
    return Buffer.alloc(0);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
