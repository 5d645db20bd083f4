import { existsSync, readdirSync, statSync, watch, type FSWatcher } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

/** An editor's save, or a checkout, is a burst of events. */
const SETTLE_MS = 150;
const DEEPEST = 6;
const SKIPPED = ['node_modules', '.git'];

/**
 * Calls back when a file changes at or below some paths, which need not exist yet. VS Code's own watchers start some
 * time after they are asked for, and miss what happens until then.
 */
export class PathWatcher {
  private paths: string[] = [];
  private files: string[] = [];
  private readonly watchers: FSWatcher[] = [];
  private timer?: NodeJS.Timeout;

  constructor(private readonly onChange: () => void) {}

  watch(paths: string[]): void {
    if (isDeepStrictEqual(paths, this.paths)) return;
    this.paths = paths;
    this.survey();
  }

  dispose(): void {
    this.watch([]);
    clearTimeout(this.timer);
  }

  /** Watches the folders that exist now, and notes each file's size and time. */
  private survey(): void {
    for (const watcher of this.watchers.splice(0)) watcher.close();
    this.files = [];
    for (const parent of new Set(this.paths.map(existingParent))) {
      this.listen(parent, (changed) =>
        this.paths.some((watched) => (watched + path.sep).startsWith(changed + path.sep)),
      );
    }
    for (const watched of this.paths) this.visit(watched, 0);
  }

  private visit(place: string, depth: number): void {
    try {
      const stats = statSync(place, { throwIfNoEntry: false });
      if (stats?.isFile()) this.files.push(`${place} ${stats.size} ${stats.ctimeMs}`);
      if (!stats?.isDirectory() || depth > DEEPEST) return;
      this.listen(place, () => true);
      for (const name of readdirSync(place)) if (!SKIPPED.includes(name)) this.visit(path.join(place, name), depth + 1);
    } catch {
      // Loading reports what cannot be read.
    }
  }

  private listen(folder: string, matters: (changed: string) => boolean): void {
    const hear = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.compare(), SETTLE_MS);
    };
    try {
      const watcher = watch(folder, (_, name) => (!name || matters(path.join(folder, name))) && hear());
      this.watchers.push(watcher.on('error', hear));
    } catch {
      // The system may be out of watchers. A new run reads the files again in any case.
    }
  }

  /** The sandbox makes and removes empty folders for every command, which changes no file. */
  private compare(): void {
    const before = this.files;
    this.survey();
    if (!isDeepStrictEqual(before, this.files)) this.onChange();
  }
}

function existingParent(file: string): string {
  const parent = path.dirname(file);
  return existsSync(parent) || parent === file ? parent : existingParent(parent);
}
