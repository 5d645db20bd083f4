import * as vscode from 'vscode';
import { runIds } from '../../engine/history';
import type { DashboardSource } from '../../protocol/dashboard/dashboard';
import { Obstacle } from '../commands';
import { windowObstacle } from '../project/folders';
import type { Session } from '../session';
import { DashboardPanel } from './panel';

/** One tab for each run, by its id. */
const tabs = new Map<string, vscode.WebviewPanel>();

export async function openDashboard(session: Session, wanted: string | undefined): Promise<void> {
  const source = await sourceFor(session, wanted);
  const open = tabs.get(source.run);
  if (open) return open.reveal();
  const panel = vscode.window.createWebviewPanel('swarm.dashboard', 'Swarm Dashboard', vscode.ViewColumn.Active, {
    enableFindWidget: true,
  });
  attach(session, panel, source);
}

export function restoreDashboard(
  session: Session,
  panel: vscode.WebviewPanel,
  source: DashboardSource | undefined,
): void {
  if (source && !tabs.has(source.run) && !windowObstacle()) attach(session, panel, source);
  else panel.dispose();
}

async function sourceFor(session: Session, wanted: string | undefined): Promise<DashboardSource> {
  const known = wanted === undefined ? session.shown : session.openRuns.find((run) => run.id === wanted);
  if (known) return { folder: known.state.summary.folder, run: known.id };
  const host = await session.host();
  const run = wanted ?? runIds(host)[0];
  if (run) return { folder: host.folder, run };
  const next = { title: 'Start Swarm', command: 'swarm.start' };
  throw new Obstacle('The dashboard shows a run, and this folder has none yet.', next);
}

function attach(session: Session, panel: vscode.WebviewPanel, source: DashboardSource): void {
  tabs.set(source.run, panel);
  panel.onDidDispose(() => tabs.delete(source.run));
  new DashboardPanel(session, panel, source);
}
