import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { Refusal } from '../protocol/errors';

/** Opens a file in whichever editor suits it. `line` counts from 1. */
export async function openFile(file: string, line?: number): Promise<void> {
  if (!existsSync(file)) throw new Refusal(`${file} does not exist.`);
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file), { selection });
}
