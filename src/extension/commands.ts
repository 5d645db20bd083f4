import * as vscode from 'vscode';
import { messageOf, Refusal } from '../protocol/errors';

/** A refusal that comes with a button for the next step, or with several. */
export class Obstacle extends Refusal {
  constructor(
    message: string,
    readonly next: vscode.Command,
    readonly others: vscode.Command[] = [],
  ) {
    super(message);
  }

  takeNextStep(): Promise<void> {
    return execute(this.next);
  }
}

/** A refusal that is nobody's mistake, such as an empty list. */
export class NothingToDo extends Refusal {}

/** Registers a command whose failures reach the user as plain messages. */
export function registerCommand<Args extends unknown[]>(
  id: string,
  handler: (...args: Args) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(id, (...args: Args) => reportingErrors(() => handler(...args)));
}

export async function reportingErrors(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof vscode.CancellationError)) void showError(error);
  }
}

async function showError(error: unknown): Promise<void> {
  if (!(error instanceof Refusal)) console.error(error);
  if (error instanceof NothingToDo) await showMessage('info', error.message);
  else await showMessage('error', messageOf(error), error instanceof Obstacle ? [error.next, ...error.others] : []);
}

/** A notification whose buttons run commands. */
export async function showMessage(
  level: 'info' | 'warning' | 'error',
  text: string,
  buttons: vscode.Command[] = [],
): Promise<void> {
  const show = ({ info: 'showInformationMessage', warning: 'showWarningMessage', error: 'showErrorMessage' } as const)[
    level
  ];
  const chosen = await vscode.window[show](withoutLinks(text), ...buttons);
  if (chosen) await execute(chosen);
}

async function execute({ command, arguments: args = [] }: vscode.Command): Promise<void> {
  await vscode.commands.executeCommand(command, ...(args as unknown[]));
}

/** Notifications and prompts turn `[text](command:…)` into a link, which a model's or a file's text must not become. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}

/** What the user entered or picked. Dismissing the box ends the command quietly. */
export async function orCancel<Value>(answer: Thenable<Value | undefined>): Promise<Value> {
  const value = await answer;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}
