import path from 'node:path';
import * as vscode from 'vscode';
import { Config } from '../../definitions/config/config';
import { completions } from '../../definitions/listing';
import type { Project } from '../../definitions/project';
import { messageOf } from '../../protocol/errors';
import type { Setup } from '../../protocol/views/sidebar';
import { whyNoSandbox } from '../../workspace/sandbox/sandbox';
import { fingerprintOf } from '../project/agents';
import { openFolders } from '../project/folders';
import type { Session } from '../session';
import { EDITOR_COMMANDS } from './slash-commands';

export async function setupOf(session: Session): Promise<Setup> {
  const folders = openFolders();
  const bare = { defaults: defaultsOf(Config.parse({})), mentions: [] };
  // Until the user has picked one of several, which happens when they start, the first stands in.
  const folder = session.folder ?? folders[0]?.uri.fsPath;
  if (!folder) return { ...bare, obstacle: { kind: 'noFolder' } };
  if (!vscode.workspace.isTrusted) return { ...bare, obstacle: { kind: 'untrusted' } };
  const folderChoice = folders.length > 1 ? (session.folder ? path.basename(folder) : 'choose…') : undefined;
  try {
    const project = (await session.folderHosts()).hostOf(folder).project();
    return { ...describe(project), folderChoice, unaccepted: session.folder ? unacceptedOf(project) : undefined };
  } catch (error) {
    return { ...bare, folderChoice, obstacle: { kind: 'error', message: messageOf(error) } };
  }
}

function describe(project: Project): Setup {
  const { config } = project;
  const own = EDITOR_COMMANDS.map(({ name, description }) => ({ sign: '/' as const, name, description }));
  return {
    obstacle: config.model ? undefined : { kind: 'noModel' },
    model: config.model,
    defaults: defaultsOf(config),
    noSandbox: whyNoSandbox(config.sandbox, process.env),
    mentions: [...completions(project), ...own],
  };
}

function defaultsOf({ budget, mode, max_cost, max_tokens }: Config): Setup['defaults'] {
  return { budget, mode, caps: { cost: max_cost, tokens: max_tokens } };
}

function unacceptedOf(project: Project): Setup['unaccepted'] {
  const items = project.unaccepted.map(({ path: file, text }) => ({ path: file, text }));
  return items.length > 0 ? { fingerprint: fingerprintOf(project), items } : undefined;
}
