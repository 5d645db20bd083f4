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
  const sides = files.map(({ path: file, before, after }) => {
    const uri = vscode.Uri.file(file);
    return [uri, ...[before, after].map((copy) => uri.with({ scheme: SCHEME, query: copy ?? '' }))];
  });
  const [only] = files;
  if (only && files.length === 1) {
    const name = path.basename(only.path);
    const label = title.includes(name) ? title : `${name} (${title})`;
    await vscode.commands.executeCommand('vscode.diff', ...sides.flat().slice(1), label);
  } else await vscode.commands.executeCommand('vscode.changes', title, sides);
}
