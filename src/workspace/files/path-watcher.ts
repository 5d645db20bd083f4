import { existsSync, lstatSync, readdirSync, watch, type FSWatcher } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { realPath, syncStatOf } from '../paths/paths';

/** An editor's save, or a checkout, is a burst of events. */
const SETTLE_MS = 150;
/** How often to look where the system gives no watcher. */
const POLL_MS = 1000;
const DEEPEST = 7;
const SKIPPED = ['node_modules', '.git'];

/**
 * Calls back when a file changes at or below some paths, which need not exist yet. It keeps no process alive.
 * VS Code's watchers and chokidar miss what happens while they start, and chokidar misses a path whose parent is new.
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
      if (lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink()) {
        // A change behind a link is reported only in the target's folder.
        const target = realPath(place, place);
        this.listen(path.dirname(target), (changed) => changed === target);
      }
      const stats = syncStatOf(place);
      if (stats?.isFile()) this.files.push(`${place} ${stats.size} ${stats.ctimeMs}`);
      if (!stats?.isDirectory() || depth > DEEPEST) return;
      this.listen(place, () => true);
      for (const name of readdirSync(place)) if (!SKIPPED.includes(name)) this.visit(path.join(place, name), depth + 1);
    } catch {
      // Loading reports what cannot be read.
    }
  }

  private listen(folder: string, matters: (changed: string) => boolean): void {
    const onEvent = () => this.compareIn(SETTLE_MS);
    try {
      const watcher = watch(folder, (_, name) => (!name || matters(path.join(folder, name))) && onEvent());
      this.watchers.push(watcher.on('error', onEvent).unref());
    } catch {
      this.compareIn(POLL_MS);
    }
  }

  /** Later events do not put the comparison off, since a busy run never stops making them. */
  private compareIn(delay: number): void {
    this.timer ??= setTimeout(() => this.compare(), delay).unref();
  }

  /** The sandbox makes and removes empty folders for every command, which changes no file. */
  private compare(): void {
    this.timer = undefined;
    const before = this.files;
    this.survey();
    if (!isDeepStrictEqual(before, this.files)) this.onChange();
  }
}

function existingParent(file: string): string {
  const parent = path.dirname(file);
  return existsSync(parent) || parent === file ? parent : existingParent(parent);
}
