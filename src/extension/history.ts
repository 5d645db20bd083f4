import { setImmediate as breathe } from 'node:timers/promises';
import * as vscode from 'vscode';
import { exportRun } from '../engine/export';
import { deleteRun, describeRun, runIds } from '../engine/history';
import type { Location } from '../engine/run-paths';
import { Refusal } from '../protocol/errors';
import type { RunListing } from '../protocol/run-listing';
import { formatCost } from '../protocol/usage';
import { orCancel, withoutLinks } from './commands';
import type { Session } from './session';

const ICONS: Record<RunListing['status'], string> = {
  done: 'check',
  running: 'sync',
  interrupted: 'debug-pause',
  blocked: 'question',
  failed: 'error',
  stopped: 'debug-stop',
  limit: 'warning',
  unreadable: 'error',
};

const button = (tooltip: string, icon: string) => ({ tooltip, iconPath: new vscode.ThemeIcon(icon) });
const CONTINUE = button('Continue', 'debug-continue');
const DASHBOARD = button('Open Dashboard', 'graph');
const EXPORT = button('Export as Markdown', 'export');
const DELETE = button('Delete', 'trash');

interface Row extends vscode.QuickPickItem {
  run: RunListing;
}

export async function showHistory(session: Session): Promise<void> {
  const host = await session.host();
  const ids = runIds(host);
  if (ids.length === 0) return void vscode.window.showInformationMessage('This folder has no runs yet.');
  const { row, action } = await orCancel(pickRun(host, ids));
  const { id } = row.run;
  if (action === DELETE) return remove(session, host, row);
  if (action === EXPORT) return openExport(host, id);
  if (action === DASHBOARD) return vscode.commands.executeCommand('swarm.openDashboard', id);
  if (row.run.status === 'unreadable') throw new Refusal(row.run.problem);
  await session.reopen(id);
  if (action === CONTINUE) await session.requireShown().send({ type: 'continue' });
  await session.reveal();
}

export function exportShown(session: Session): Promise<void> {
  const { id, state } = session.requireShown();
  return openExport({ folder: state.summary.folder, env: process.env }, id);
}

function pickRun(location: Location, ids: string[]) {
  const picker = vscode.window.createQuickPick<Row>();
  Object.assign(picker, { title: 'Swarm History', placeholder: 'Choose a run to open it', matchOnDetail: true });
  picker.busy = picker.keepScrollPosition = true;
  let open = true;
  // Each journal has to be read in full, so the newest are shown while the rest load.
  const fill = async () => {
    const rows: Row[] = [];
    for (const id of ids) {
      if (!open) return;
      rows.push(rowOf(describeRun(location, id)));
      if (rows.length % 20 === 0 || rows.length === ids.length) picker.items = [...rows];
      await breathe();
    }
    picker.busy = false;
  };
  return new Promise<{ row: Row; action?: vscode.QuickInputButton } | undefined>((resolve) => {
    picker.onDidAccept(() => picker.selectedItems[0] && resolve({ row: picker.selectedItems[0] }));
    picker.onDidTriggerItemButton(({ item, button: action }) => resolve({ row: item, action }));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
    void fill();
  }).finally(() => {
    open = false;
    picker.dispose();
  });
}

function rowOf(run: RunListing): Row {
  const iconPath = new vscode.ThemeIcon(ICONS[run.status]);
  if (run.status === 'unreadable') return { run, iconPath, label: run.id, detail: run.problem, buttons: [DELETE] };
  const when = new Date(run.startedAt).toLocaleString(vscode.env.language, { dateStyle: 'medium', timeStyle: 'short' });
  const agents = run.agents === 1 ? '1 agent' : `${run.agents} agents`;
  return {
    run,
    iconPath,
    label: run.goal.trim().replace(/\s+/g, ' ').slice(0, 200),
    detail: [run.status, agents, formatCost(run.usage), when].join(' · '),
    buttons: [...(run.status === 'interrupted' ? [CONTINUE] : []), DASHBOARD, EXPORT, DELETE],
  };
}

async function openExport(location: Location, id: string): Promise<void> {
  const document = await vscode.workspace.openTextDocument({ language: 'markdown', content: exportRun(location, id) });
  await vscode.window.showTextDocument(document);
}

async function remove(session: Session, location: Location, { run: { id }, label }: Row): Promise<void> {
  const detail = `${label}\n\nIts conversations and its undo history go for good. Your files stay as they are.`;
  await orCancel(vscode.window.showWarningMessage('Delete this run?', { modal: true, detail }, 'Delete'));
  const open = session.openRuns.find((run) => run.id === id && session.owns(run));
  if (open) await session.close(open);
  const kept = await deleteRun(location, id);
  if (kept.length === 0) return;
  void vscode.window.showWarningMessage(withoutLinks(`Worktrees with unmerged work were kept: ${kept.join(', ')}`));
}
