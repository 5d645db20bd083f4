import * as vscode from 'vscode';
import type { Command } from '../protocol/commands';
import { Attention } from './attention';
import { registerBacklog } from './backlog/register';
import { registerCommand, reportingErrors } from './commands';
import { registerDashboard } from './dashboard/register';
import { registerStoredCopies } from './diff-editor';
import { windowObstacle } from './folders';
import { isAtWork } from './run-activity';
import { Session } from './session';
import { Sidebar } from './sidebar/view';
import { startSwarm } from './start';

let active: Session | undefined;

/** Registers everything and loads almost nothing: each feature imports its code when it is first used. */
export function activate(context: vscode.ExtensionContext): void {
  const session = (active = new Session(context));
  const sidebar = new Sidebar(session);
  new Attention(session, sidebar);
  context.subscriptions.push(
    registerStoredCopies(),
    registerBacklog(session),
    registerDashboard(session),
    ...Object.entries(commands(session, sidebar)).map(([name, handler]) => registerCommand(`swarm.${name}`, handler)),
  );
  if (session.remembered.folder && !windowObstacle()) {
    void reportingErrors(async () => (await import('./restore')).restore(session));
  }
}

export async function deactivate(): Promise<void> {
  await active?.shutDown();
}

function commands(session: Session, sidebar: Sidebar): Record<string, (argument?: unknown) => unknown> {
  const send = (command: Command) => () => session.requireShown().send(command);
  const models = () => import('./models/set-up');
  const agents = () => import('./agents');
  const history = () => import('./history');
  const checkpoint = () => import('./checkpoint');
  return {
    start: (task) => startSwarm(session, task),
    newRun: () => (session.show(undefined), session.reveal()),
    chooseFolder: () => session.chooseFolder(),
    pause: () => pause(session),
    continue: send({ type: 'continue' }),
    stopAll: send({ type: 'stop' }),
    addSelection: () => addSelection(sidebar),
    watchDemo: async () => (await import('./demo/watch')).watchDemo(session),
    setUpModel: async () => (await models()).setUpModel(session),
    chooseModel: async () => (await models()).chooseModel(session),
    forgetKey: async () => (await models()).forgetKey(session),
    checkSetUp: async () => (await import('./doctor')).checkSetUp(session),
    showAgents: async () => (await agents()).showAgents(session),
    newAgent: async () => (await agents()).newAgent(session),
    saveAgent: async (name) => (await agents()).saveAgent(session, name),
    reviewRepository: async () => (await agents()).reviewRepository(session),
    openConfiguration: async () => (await agents()).openConfiguration(session),
    showHistory: async () => (await history()).showHistory(session),
    clearOldRuns: async () => (await import('./storage')).clearOldRuns(session),
    exportRun: async () => (await history()).exportShown(session),
    showAllChanges: async () => (await checkpoint()).showAllChanges(session),
    restoreCheckpoint: async () => (await checkpoint()).restoreCheckpoint(session),
    undoRestore: send({ type: 'undoRestore' }),
    openSettings: () =>
      vscode.commands.executeCommand('workbench.action.openSettings', `@ext:${session.context.extension.id}`),
  };
}

/** A pause on a run that has ended would only hold up the user's next message. */
async function pause(session: Session): Promise<void> {
  const run = session.requireShown();
  if (isAtWork(run)) await run.send({ type: 'pause' });
  else void vscode.window.showInformationMessage('This run has ended, so there is nothing to pause.');
}

async function addSelection(sidebar: Sidebar): Promise<void> {
  const { document, selections = [] } = vscode.window.activeTextEditor ?? {};
  if (!document) return;
  for (const selection of selections.filter(({ isEmpty }) => !isEmpty)) {
    const { start, end } = selection;
    await sidebar.attach({
      kind: 'selection',
      path: vscode.workspace.asRelativePath(document.uri, false),
      firstLine: start.line + 1,
      // Selecting whole lines puts the end at the start of the next.
      lastLine: end.character === 0 ? end.line : end.line + 1,
      text: document.getText(selection),
    });
  }
}
