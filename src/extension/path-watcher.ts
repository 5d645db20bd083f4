import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { realPath } from '../workspace/paths';

/** An editor's save, or a checkout, is a burst of events. */
const SETTLE_MS = 150;

/** Calls back when anything changes at or below some paths, which need not exist yet. */
export class PathWatcher {
  private paths: string[] = [];
  private readonly watchers = new Map<string, vscode.Disposable>();
  private readonly saves = vscode.workspace.onDidSaveTextDocument(({ uri }) => this.hear(uri));
  private readonly realFolder: string;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly folder: string,
    private readonly onChange: () => void,
  ) {
    this.realFolder = realPath(process.cwd(), folder);
  }

  /** Replaces the paths. Call it after each change, since a folder that has appeared is watched in another way. */
  watch(paths: string[]): void {
    this.paths = paths.map((watched) => this.asOpened(watched));
    const patterns = this.paths.map((watched) => this.patternFor(watched));
    const wanted = new Map(patterns.map((pattern) => [path.join(pattern.baseUri.fsPath, pattern.pattern), pattern]));
    for (const [key, watcher] of this.watchers) {
      if (wanted.has(key)) continue;
      watcher.dispose();
      this.watchers.delete(key);
    }
    for (const [key, pattern] of wanted) {
      if (this.watchers.has(key)) continue;
      const watcher = vscode.workspace.createFileSystemWatcher(pattern);
      for (const on of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete]) on((uri) => this.hear(uri));
      this.watchers.set(key, watcher);
    }
  }

  dispose(): void {
    this.watch([]);
    this.saves.dispose();
    clearTimeout(this.timer);
  }

  /** VS Code watches the open folder anyway. Elsewhere, a missing path shows up in its nearest existing parent. */
  private patternFor(watched: string): vscode.RelativePattern {
    const pattern = (base: string, glob: string) => new vscode.RelativePattern(vscode.Uri.file(base), glob);
    if (contains(this.folder, watched)) return pattern(this.folder, '**');
    if (existsSync(watched) && statSync(watched).isDirectory()) return pattern(watched, '**');
    let parent = path.dirname(watched);
    while (!existsSync(parent) && parent !== path.dirname(parent)) parent = path.dirname(parent);
    return pattern(parent, '*');
  }

  /** Events name the open folder as it was opened, which may be through a link. */
  private asOpened(file: string): string {
    return contains(this.realFolder, file) ? path.join(this.folder, path.relative(this.realFolder, file)) : file;
  }

  private hear({ fsPath }: vscode.Uri): void {
    if (!this.paths.some((watched) => contains(watched, fsPath) || contains(fsPath, watched))) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onChange, SETTLE_MS);
  }
}

function contains(outer: string, inner: string): boolean {
  return comparable(inner + path.sep).startsWith(comparable(outer + path.sep));
}

/** On Windows, VS Code writes a drive's letter in lower case. */
function comparable(file: string): string {
  return process.platform === 'win32' ? file.toLowerCase() : file;
}
