import * as vscode from 'vscode';
import { registerCommand } from '../commands';
import type { Session } from '../session';
import type { BacklogCommands } from './commands';
import type { Row } from './rows';

const COMMANDS = [
  'next',
  'run',
  'po',
  'new',
  'auto',
  'dryRun',
  'stop',
  'refresh',
  'answer',
  'open',
  'archive',
  'digest',
  'token',
] as const satisfies (keyof BacklogCommands)[];

/** The Backlog view and its commands. The backlog's code loads when either is first used. */
export function registerBacklog(session: Session): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let loading: Promise<BacklogCommands> | undefined;
  const load = () =>
    (loading ??= import('./commands').then(
      ({ BacklogCommands }) => new BacklogCommands(session, () => changed.fire()),
    ));

  const view = vscode.window.createTreeView<Row>('swarm.backlog', {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      getChildren: async (row) => (row ? row.children : (await load()).rows()),
    },
  });
  return vscode.Disposable.from(
    view,
    changed,
    ...COMMANDS.map((name) =>
      registerCommand(`swarm.backlog.${name}`, async (target?: unknown) => (await load())[name](target)),
    ),
    { dispose: () => void loading?.then((commands) => commands.dispose()) },
  );
}
