import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Diagnostic, Editor } from '../tools/context';
import { realPath } from '../workspace/paths';

/** Language servers say nothing when they are done, so this is how long they get after a file is opened for them. */
const ANALYSIS_MS = 2000;
const SEVERITIES = ['error', 'warning'] as const;

export const editor: Required<Editor> = {
  async openUrl(url) {
    // In a remote window this forwards the port, so that the user's browser reaches the agents' server.
    const external = await vscode.env.asExternalUri(vscode.Uri.parse(url, true));
    // Not awaited: VS Code may ask the user first, and no agent needs to wait for that.
    void vscode.env.openExternal(external);
  },

  async diagnostics(files) {
    const unopened = files.filter((file) => !documentOf(file));
    await Promise.allSettled(unopened.map(async (file) => vscode.workspace.openTextDocument(file)));
    if (files.length > 0) await sleep(ANALYSIS_MS);
    return vscode.languages.getDiagnostics().flatMap(([uri, found]) => {
      const file = found.length > 0 && fileOf(uri);
      if (!file || (files.length > 0 && !files.includes(file))) return [];
      return found.flatMap(({ severity: level, range, message }): Diagnostic[] => {
        const severity = SEVERITIES[level as number];
        return severity ? [{ file, line: range.start.line + 1, severity, message }] : [];
      });
    });
  },

  hasUnsavedEdits: (file) =>
    [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments].some(
      ({ isDirty, uri }) => isDirty && fileOf(uri) === file,
    ),
};

/** The engine names files by their real paths. The editor names them as they were opened. */
function fileOf(uri: vscode.Uri): string | undefined {
  return uri.scheme === 'file' ? realPath(process.cwd(), uri.fsPath) : undefined;
}

function documentOf(file: string): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find(({ uri }) => fileOf(uri) === file);
}
