import * as vscode from 'vscode';
import type { DashboardSource } from '../../protocol/dashboard/dashboard';
import { registerCommand } from '../commands';
import type { Session } from '../session';

/** "Open Dashboard", for a run's id or else the shown or the latest run, and its tabs' return after a reload. */
export function registerDashboard(session: Session): vscode.Disposable {
  const load = () => import('./tabs');
  return vscode.Disposable.from(
    registerCommand('swarm.openDashboard', async (run?: unknown) =>
      (await load()).openDashboard(session, typeof run === 'string' ? run : undefined),
    ),
    vscode.window.registerWebviewPanelSerializer('swarm.dashboard', {
      deserializeWebviewPanel: async (panel, saved?: { source?: DashboardSource }) =>
        (await load()).restoreDashboard(session, panel, saved?.source),
    }),
  );
}
