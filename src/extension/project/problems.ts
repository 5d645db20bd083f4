import path from 'node:path';
import * as vscode from 'vscode';
import { formatProblem } from '../../definitions/parse/problem';
import type { Problem, Project } from '../../definitions/project';
import { Obstacle } from '../commands';

/** Returns the project, or throws its first fatal problem with a button that opens it. */
export function usableOrObstacle(project: Project): Project {
  const fatal = project.problems.find((problem) => problem.fatal);
  if (!fatal) return project;
  const next = isInFile(fatal)
    ? { title: 'Open File', command: 'vscode.open', arguments: [vscode.Uri.file(fatal.path)] }
    : { title: 'Open Settings', command: 'swarm.openSettings' };
  throw new Obstacle(formatProblem(fatal), next);
}

/** Puts the problems of the project's files in the Problems panel. */
export function showProblems(diagnostics: vscode.DiagnosticCollection, { problems }: Project): void {
  diagnostics.clear();
  diagnostics.set(problems.filter(isInFile).map((problem) => [vscode.Uri.file(problem.path), [diagnosticOf(problem)]]));
}

/** False for a problem in VS Code's settings. */
function isInFile(problem: Problem): boolean {
  return path.isAbsolute(problem.path);
}

function diagnosticOf({ line = 1, message, severity }: Problem): vscode.Diagnostic {
  const level = severity === 'error' ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
  const wholeLine = new vscode.Range(line - 1, 0, line - 1, 1000);
  return Object.assign(new vscode.Diagnostic(wholeLine, message, level), { source: 'Swarm' });
}
