import { readdir, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import type { DocumentContent, DocumentEntry } from '../../protocol/dashboard/dashboard';
import { messageOf } from '../../protocol/errors';
import { NotUtf8, readText } from '../../workspace/files/read-text';
import { artifactsFolder, displayPath, isInside, realPath } from '../../workspace/paths/paths';

const MOST_DOCUMENTS = 500;
const LARGEST_DOCUMENT = 256 * 1024;

/** A run's design documents: all in its own folder, and any other under `.swarm/artifacts` that its agents used. */
export class Documents {
  private readonly root: string;
  private readonly used = new Set<string>();
  /** The real path of each listed name. The page can reach no other file. */
  private files = new Map<string, string>();

  constructor(
    folder: string,
    private readonly run: string,
  ) {
    this.root = realPath(folder, artifactsFolder(folder));
  }

  noteUsed(file: string): void {
    if (file.startsWith(this.root + path.sep)) this.used.add(file);
  }

  /** Lists the documents, those in the run's own folder first. */
  async list(): Promise<DocumentEntry[]> {
    const own = path.join(this.root, this.run);
    const inside = await readdir(own, { recursive: true }).catch(() => []);
    const shown = inside.filter((name) => !name.split(path.sep).some((part) => part.startsWith('.')));
    const candidates = new Set([...shown.sort(byName).map((name) => path.join(own, name)), ...this.used]);
    const described = await Promise.all([...candidates].slice(0, MOST_DOCUMENTS).map((file) => this.describe(file)));
    const found = described.filter((document) => document !== undefined);
    this.files = new Map(found.map(({ name, file }) => [name, file]));
    return found.map(({ name, version }) => ({ name, version }));
  }

  fileOf(name: string): string | undefined {
    return this.files.get(name);
  }

  async read(name: string): Promise<DocumentContent> {
    const file = this.fileOf(name);
    if (!file) return { name, problem: 'This document is no longer there.' };
    try {
      if ((await stat(file)).size > LARGEST_DOCUMENT) {
        return { name, problem: 'This document is larger than 256 kB. Open it in the editor.' };
      }
      return { name, text: readText(file, { lossy: true }) };
    } catch (error) {
      if (error instanceof NotUtf8) return { name, problem: 'This file is not UTF-8 text. Open it in the editor.' };
      return { name, problem: `This document cannot be read: ${messageOf(error)}` };
    }
  }

  /** A document's entry. Undefined for a folder, a file that has gone, or a link that leads out of the documents. */
  private async describe(listed: string): Promise<(DocumentEntry & { file: string }) | undefined> {
    try {
      const file = await realpath(listed);
      const stats = await stat(file);
      if (!stats.isFile() || !isInside(this.root, file)) return undefined;
      return { name: displayPath(this.root, listed), version: `${stats.mtimeMs}:${stats.size}`, file };
    } catch {
      return undefined;
    }
  }
}

/** Upper folders first, since the coordinator's overview is the place to start. */
function byName(one: string, other: string): number {
  const depth = one.split(path.sep).length - other.split(path.sep).length;
  return depth || one.localeCompare(other, undefined, { numeric: true });
}
