import * as vscode from 'vscode';
import { orCancel, withoutLinks } from './commands';
import type { Session } from './session';

/** Start Swarm. A keybinding or another extension may give the task. */
export async function startSwarm(session: Session, given?: unknown): Promise<void> {
  await session.chooseFolder();
  const host = await session.readyHost();
  const { model, mode, budget, max_cost } = host.project().config;
  const cap = max_cost > 0 ? `pauses at $${max_cost}` : 'no spending cap';
  const options: vscode.InputBoxOptions = {
    title: 'Start Swarm',
    placeHolder: 'agent budget 10. Build a hotel booking app with an API and a web page',
    prompt: withoutLinks(`What should the swarm do? ${model} · ${budget} agents · ${mode} mode · ${cap}.`),
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? undefined : 'Say what the swarm should do.'),
  };
  const task = typeof given === 'string' ? given : await orCancel(vscode.window.showInputBox(options));
  await session.start({ task }, host);
  await session.reveal();
}
