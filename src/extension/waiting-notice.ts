import * as vscode from 'vscode';
import { withoutLinks } from './commands';

/**
 * A notification that goes when it is disposed of. Only one that shows progress can be withdrawn, and that kind has no
 * buttons, so the action is a link. It comes first because a long line is cut off.
 */
export function showWaitingNotice(text: string, action: vscode.Command): vscode.Disposable {
  let withdraw = () => {};
  const withdrawn = new Promise<void>((resolve) => (withdraw = resolve));
  if (vscode.workspace.getConfiguration('swarm').get('notifications')) {
    const link = `command:${action.command}?${encodeURIComponent(JSON.stringify(action.arguments ?? []))}`;
    const title = `[${action.title}](${link}) · ${withoutLinks(text)}`;
    void vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title }, () => withdrawn);
  }
  return new vscode.Disposable(withdraw);
}
