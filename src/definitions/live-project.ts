import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../protocol/errors';
import { PathWatcher } from '../workspace/files/path-watcher';
import type { Project } from './project';

/** A folder's project, kept up to date with its files. */
export class LiveProject {
  /** The last load without a fatal problem, so that a half-typed configuration does not break a run under way. */
  project: Project;
  /** The last load, usable or not. */
  latest: Project;
  private readonly watcher = new PathWatcher(() => this.refresh());

  constructor(
    private readonly inspect: () => Project,
    private readonly onReload: (latest: Project) => void,
  ) {
    this.project = this.latest = inspect();
    this.watcher.watch(this.latest.watchPaths);
  }

  /** Reads the files at once, and returns `latest`. Calls `onReload` only if the project differs. */
  refresh(): Project {
    const loaded = this.load();
    if (!isDeepStrictEqual(loaded, this.latest)) this.adopt(loaded);
    return this.latest;
  }

  /** Reads the files at once, and calls `onReload` in any case. */
  reload(): void {
    this.adopt(this.load());
  }

  dispose(): void {
    this.watcher.dispose();
  }

  /** Never throws, as the watcher's timer has no caller to tell. */
  private load(): Project {
    try {
      return this.inspect();
    } catch (error) {
      const problem = { path: 'Configuration', message: messageOf(error), severity: 'error', fatal: true } as const;
      return { ...this.latest, problems: [problem] };
    }
  }

  private adopt(loaded: Project): void {
    this.latest = loaded;
    if (!loaded.problems.some(({ fatal }) => fatal)) this.project = loaded;
    this.watcher.watch(loaded.watchPaths);
    this.onReload(loaded);
  }
}
