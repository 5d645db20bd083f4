import * as vscode from 'vscode';
import { Obstacle, orCancel } from '../commands';

export const OPEN_FOLDER = 'vscode.openFolder';

export function openFolders(): readonly vscode.WorkspaceFolder[] {
  return vscode.workspace.workspaceFolders?.filter(({ uri }) => uri.scheme === 'file') ?? [];
}

/** What keeps agents from working in this window, if anything does. */
export function windowObstacle(): Obstacle | undefined {
  if (openFolders().length === 0) {
    const next = { title: 'Open Folder', command: OPEN_FOLDER };
    return new Obstacle('Open a folder for the swarm to work in.', next);
  }
  if (vscode.workspace.isTrusted) return undefined;
  const next = { title: 'Manage Workspace Trust', command: 'workbench.trust.manage' };
  return new Obstacle('Agents edit files and run commands, so Swarm works only in a folder that you trust.', next);
}

export async function pickFolder(present: string | undefined): Promise<string> {
  const items = openFolders().map(({ name, uri }) => ({ label: name, description: uri.fsPath }));
  items.sort((a, b) => Number(b.description === present) - Number(a.description === present));
  const options = { placeHolder: 'Which folder should the swarm work in?', ignoreFocusOut: true };
  return (await orCancel(vscode.window.showQuickPick(items, options))).description;
}
