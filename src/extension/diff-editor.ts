import { readFile } from 'node:fs/promises';
import path from 'node:path';
import * as vscode from 'vscode';
import type { ChangedFile } from '../protocol/receipt';

const SCHEME = 'swarm-stored';

/** Stored copies open read-only, under the name of the file that they are a copy of. */
export function registerStoredCopies(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: async ({ query }) => (query ? new TextDecoder().decode(await readFile(query)) : ''),
  });
}

export async function openDiff(title: string, files: ChangedFile[]): Promise<void> {
  const [only] = files;
  if (only && files.length === 1) {
    const name = path.basename(only.path);
    const label = title.includes(name) ? title : `${name} (${title})`;
    await vscode.commands.executeCommand(
      'vscode.diff',
      storedCopy(only.path, only.before),
      storedCopy(only.path, only.after),
      label,
    );
    return;
  }
  // This editor marks a file with a missing side as added or deleted.
  const sides = files.map(({ path: file, before, after }) => [
    vscode.Uri.file(file),
    ...[before, after].map((copy) => copy && storedCopy(file, copy)),
  ]);
  await vscode.commands.executeCommand('vscode.changes', title, sides);
}

function storedCopy(file: string, copy = ''): vscode.Uri {
  return vscode.Uri.file(file).with({ scheme: SCHEME, query: copy });
}
