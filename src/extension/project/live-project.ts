import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { formatProblem } from '../../definitions/parse/problem';
import type { Problem, Project } from '../../definitions/project';
import { PathWatcher } from '../../workspace/files/path-watcher';
import { Obstacle } from '../commands';

/** A folder's agents and configuration, kept up to date with their files, and their faults in the Problems panel. */
export class LiveProject {
  /** The last that could be used, so that a half-typed configuration does not break a run that is under way. */
  project: Project;
  private fatal?: Problem;
  private readonly diagnostics = vscode.languages.createDiagnosticCollection('swarm');
  private readonly watcher = new PathWatcher(() => this.reload());

  constructor(
    private readonly inspect: () => Project,
    private readonly onChange: () => void,
  ) {
    this.project = this.load();
  }

  check(): void {
    if (!this.fatal) return;
    const next = isInFile(this.fatal)
      ? { title: 'Open File', command: 'vscode.open', arguments: [vscode.Uri.file(this.fatal.path)] }
      : { title: 'Open Settings', command: 'swarm.openSettings' };
    throw new Obstacle(formatProblem(this.fatal), next);
  }

  reload(): void {
    const loaded = this.load();
    if (!this.fatal) this.project = loaded;
    this.onChange();
  }

  /** Without waiting for the watcher, which reports a change a moment late. */
  current(): Project {
    const project = this.inspect();
    if (!isDeepStrictEqual(project, this.project) || this.fatal) this.reload();
    this.check();
    return this.project;
  }

  dispose(): void {
    this.diagnostics.dispose();
    this.watcher.dispose();
  }

  private load(): Project {
    const project = this.inspect();
    this.fatal = project.problems.find((problem) => problem.fatal);
    this.watcher.watch(project.watchPaths);
    this.diagnostics.clear();
    const inFiles = project.problems.filter(isInFile);
    this.diagnostics.set(inFiles.map((problem) => [vscode.Uri.file(problem.path), [diagnosticOf(problem)]]));
    return project;
  }
}

/** The others are in VS Code's settings. */
function isInFile(problem: Problem): boolean {
  return path.isAbsolute(problem.path);
}

function diagnosticOf({ line = 1, message, severity }: Problem): vscode.Diagnostic {
  const level = severity === 'error' ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
  const wholeLine = new vscode.Range(line - 1, 0, line - 1, 1000);
  return Object.assign(new vscode.Diagnostic(wholeLine, message, level), { source: 'Swarm' });
}
