import { isUtf8 } from 'node:buffer';
import { readFileSync, type Stats } from 'node:fs';
import path from 'node:path';
import { entriesOf } from '../permissions/denied-paths';
import { SECRET_FILE } from '../permissions/guarded-paths';
import { projectEncoding, settingsEncoding } from '../workspace/files/declared-encoding';
import { decodeText, isPlain } from '../workspace/files/file-text';
import { isInside, repositoryTop, syncStatOf } from '../workspace/paths/paths';

const LARGEST_FILE = 1_000_000;
/** Bounds the search, shallowest first, in a folder that is no project, such as the home folder. */
const MOST_FOLDERS = 50_000;
/** Some file systems keep times no finer than this, so a younger entry may change again without a sign. */
const SETTLED_MS = 2000;
const NOT_THE_USERS = new Set(['.git', '.hg', '.svn', 'node_modules', 'site-packages', '__pycache__']);
/** A folder that holds one of these is a cache or a Python environment. */
const GENERATED = new Set(['CACHEDIR.TAG', 'pyvenv.cfg']);

export function isSecretFile(file: string): boolean {
  return SECRET_FILE.test(path.basename(file).toLowerCase());
}

/** The secret files of one checkout, ignored or not. Only a folder or a file that has changed is read again. */
export class SecretFiles {
  /** The top of the repository that the checkout is in, if any. */
  readonly top?: string;
  /** Each path's stamp when it was last read. */
  private readonly folders = new Map<string, string | undefined>();
  private readonly files = new Map<string, string | undefined>();
  private readonly contents = new Map<string, Buffer>();

  constructor(
    private readonly workspace: string,
    home: string,
    private readonly onText: (file: string, text: string) => void,
  ) {
    const top = repositoryTop(workspace);
    // A home folder that is a repository of dotfiles is no project, and neither is a whole disk.
    const isTooWide = top && (top === path.dirname(top) || (isInside(top, home) && isInside(home, workspace)));
    this.top = isTooWide ? undefined : top;
    for (const root of [workspace, this.top ?? workspace]) this.folders.set(root, undefined);
  }

  get paths(): string[] {
    return [...this.files.keys()];
  }

  add(file: string): void {
    if (isSecretFile(file) && !this.files.has(file)) this.files.set(file, undefined);
  }

  /** Looks for new files, a folder at each step. */
  *search(): Generator<void> {
    for (const folder of this.folders.keys()) yield this.list(folder);
  }

  /**
   * Reads the files that have changed. The promises settle when those that are not plain text have been decoded too.
   */
  readChanged(): Promise<void>[] {
    const decodings: Promise<void>[] = [];
    for (const [file, known] of this.files) {
      const stats = syncStatOf(file);
      if (!stats?.isFile() || stats.size > LARGEST_FILE) continue;
      const stamp = stampOf(stats);
      if (stamp && stamp === known) continue;
      this.files.set(file, stamp);
      const bytes = bytesOf(file);
      if (!bytes || this.contents.get(file)?.equals(bytes)) continue;
      this.contents.set(file, bytes);
      for (const text of readingsOf(bytes)) this.onText(file, text);
      if (!isPlain(bytes)) decodings.push(this.decode(file, bytes).catch(() => undefined));
    }
    return decodings;
  }

  private async decode(file: string, bytes: Buffer): Promise<void> {
    const decoded = await decodeText(bytes, async () => projectEncoding(file) ?? settingsEncoding(file));
    if (decoded.kind !== 'binary') this.onText(file, decoded.text);
  }

  private list(folder: string): void {
    const stats = syncStatOf(folder);
    if (!stats && folder !== this.workspace) return void this.folders.delete(folder);
    const stamp = stats && stampOf(stats);
    if (stamp && stamp === this.folders.get(folder)) return;
    this.folders.set(folder, stamp);
    // What Swarm cannot list, an agent's command cannot either.
    const entries = entriesOf(folder);
    const isGenerated = folder !== this.workspace && entries.some(({ name }) => GENERATED.has(name));
    for (const entry of entries) {
      if (!entry.isDirectory()) {
        if (isSecretFile(entry.name)) this.add(path.join(folder, entry.name));
      } else if (!isGenerated && !NOT_THE_USERS.has(entry.name) && this.folders.size < MOST_FOLDERS) {
        const below = path.join(folder, entry.name);
        if (!this.folders.has(below)) this.folders.set(below, undefined);
      }
    }
  }
}

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string | undefined {
  return Math.abs(Date.now() - ctimeMs) < SETTLED_MS ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

function bytesOf(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

/** Each text that a program may decode the bytes to. A wrong reading only masks a text that never turns up. */
function readingsOf(bytes: Buffer): string[] {
  // Windows PowerShell writes UTF-16.
  const marked = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  const labels = marked ? [marked] : isUtf8(bytes) ? ['utf-8'] : ['windows-1252', 'utf-8'];
  return labels.map((label) => new TextDecoder(label).decode(bytes)).filter((text) => !text.includes('\0'));
}
