import * as vscode from 'vscode';
import { messageOf, Refusal } from '../protocol/errors';

/** A refusal that comes with a button for the next step. */
export class Obstacle extends Refusal {
  constructor(
    message: string,
    readonly next: vscode.Command,
  ) {
    super(message);
  }

  async takeNextStep(): Promise<void> {
    await vscode.commands.executeCommand(this.next.command, ...((this.next.arguments ?? []) as unknown[]));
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
  const message = withoutLinks(messageOf(error));
  if (error instanceof NothingToDo) await vscode.window.showInformationMessage(message);
  else if (!(error instanceof Obstacle)) await vscode.window.showErrorMessage(message);
  else if (await vscode.window.showErrorMessage(message, error.next.title)) await error.takeNextStep();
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
