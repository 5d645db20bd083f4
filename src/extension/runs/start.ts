import * as vscode from 'vscode';
import { Refusal } from '../../protocol/errors';
import { orCancel, withoutLinks } from '../commands';
import type { Session } from '../session';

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
  if (typeof given === 'string') await session.start({ task: given }, host);
  else await askUntilStarted(options, (task) => session.start({ task }, host));
  await session.reveal();
}

/** A refused task, such as one with a mistyped @name, comes back in the box with the reason. */
async function askUntilStarted(options: vscode.InputBoxOptions, start: (task: string) => Promise<void>): Promise<void> {
  const task = await orCancel(vscode.window.showInputBox(options));
  try {
    await start(task);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await askUntilStarted(
      { ...options, value: task, valueSelection: [task.length, task.length], prompt: withoutLinks(error.message) },
      start,
    );
  }
}
