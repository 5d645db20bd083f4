import * as vscode from 'vscode';
import { openRun, type Host, type NewRun, type PastRun, type Run } from '../../engine';
import { withoutLinks } from '../commands';

/** Opens a run. If its MCP servers are slow to start, a notification names them and can end the wait. */
export function openWithProgress(host: Host, request: NewRun | PastRun, title: string): Thenable<Run> {
  const controller = new AbortController();
  let isOpen = false;
  const onSlowServers = (names: string[]) => {
    if (isOpen) return;
    const waiting = withoutLinks(`Waiting for MCP servers to start: ${names.join(', ')}`);
    const options = { location: vscode.ProgressLocation.Notification, title: waiting, cancellable: true };
    void vscode.window.withProgress(options, (_, token) => {
      // The run keeps the signal, so a click that comes too late must not reach it.
      token.onCancellationRequested(() => isOpen || controller.abort(new vscode.CancellationError()));
      return opening.catch(() => undefined);
    });
  };
  const opening = openRun({ ...host, onSlowServers, signal: controller.signal }, request).finally(
    () => (isOpen = true),
  );
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () => opening);
}
