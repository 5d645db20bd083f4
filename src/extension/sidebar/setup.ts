import path from 'node:path';
import { Config } from '../../definitions/config';
import { messageOf } from '../../protocol/errors';
import type { Setup } from '../../protocol/sidebar';
import { openFolders } from '../folders';
import type { Session } from '../session';
import * as vscode from 'vscode';

export async function setupOf(session: Session): Promise<Setup> {
  const folders = openFolders();
  const bare = { defaults: defaultsOf(Config.parse({})), mentions: [] };
  const folder = session.folder ?? folders[0]?.uri.fsPath;
  if (!folder) return { ...bare, obstacle: { kind: 'noFolder' } };
  if (!vscode.workspace.isTrusted) return { ...bare, obstacle: { kind: 'untrusted' } };
  const folderChoice = folders.length > 1 ? (session.folder ? path.basename(folder) : 'Choose a folder') : undefined;
  try {
    const { config } = (await session.folderHosts()).hostOf(folder).project();
    const obstacle = config.model ? undefined : ({ kind: 'noModel' } as const);
    return { obstacle, folderChoice, model: config.model, defaults: defaultsOf(config), mentions: [] };
  } catch (error) {
    return { ...bare, folderChoice, obstacle: { kind: 'error', message: messageOf(error) } };
  }
}

function defaultsOf({ budget, mode, max_cost, max_tokens }: Config): Setup['defaults'] {
  return { budget, mode, caps: { cost: max_cost, tokens: max_tokens } };
}
