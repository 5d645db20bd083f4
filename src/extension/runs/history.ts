import { writeFile } from 'node:fs/promises';
import { setImmediate as nextTick } from 'node:timers/promises';
import * as vscode from 'vscode';
import { deleteRun, exportParts, exportRun, listRuns, runIds } from '../../engine/history';
import { Refusal } from '../../protocol/errors';
import { bytesOfRuns, formatBytes, formatListedCost, type RunListing } from '../../protocol/views/run-listing';
import { plural } from '../../protocol/views/format';
import type { Location } from '../../workspace/paths/storage';
import { orCancel, reportingErrors, withoutLinks } from '../commands';
import { closeDeletedConversations } from '../conversations/tabs';
import type { Session } from '../session';
import { sendCommand } from './send';
import { clearOldRuns, offerStrayRuns } from './storage';

/** The most characters of an export to show in an editor. A longer one goes straight to a file. */
const LONGEST_SHOWN = 20_000_000;

const ICONS: Record<RunListing['status'], string> = {
  done: 'check',
  running: 'sync',
  paused: 'debug-pause',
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
const CLEAR = button('Clear Old Runs…', 'clear-all');

interface Row extends vscode.QuickPickItem {
  run: RunListing;
}

export async function showHistory(session: Session): Promise<void> {
  const host = await session.host();
  if (runIds(host).length === 0) {
    // A notification can stay for long, and the command is over without it.
    return void reportingErrors(async () => (await offerStrayRuns(host)) && showHistory(session));
  }
  const { row, action } = await orCancel(pickRun(host));
  if (!row) return clearOldRuns(session);
  const { id } = row.run;
  if (action === DELETE) return remove(session, host, row);
  if (action === EXPORT) return openExport(host, id);
  if (action === DASHBOARD) return vscode.commands.executeCommand('swarm.openDashboard', id);
  if (row.run.status === 'unreadable') throw new Refusal(row.run.problem);
  await session.reopen(id);
  await session.reveal();
  if (action === CONTINUE) await sendCommand(session.requireShown(), { type: 'continue' });
}

export function exportShown(session: Session): Promise<void> {
  const { id, state } = session.requireShown();
  return openExport({ folder: state.summary.folder, env: process.env }, id);
}

function pickRun(location: Location) {
  const picker = vscode.window.createQuickPick<Row>();
  Object.assign(picker, { title: 'Swarm History', placeholder: 'Choose a run to open it', matchOnDetail: true });
  picker.busy = picker.keepScrollPosition = true;
  picker.buttons = [CLEAR];
  let open = true;
  // A run that is at work, or has crashed, has to be read in full, so the newest are shown while the rest load.
  const fill = async () => {
    const rows: Row[] = [];
    for (const run of listRuns(location)) {
      if (rows.push(rowOf(run)) % 20 === 0) picker.items = [...rows];
      await nextTick();
      if (!open) return;
    }
    picker.items = rows;
    picker.title = `Swarm History · ${formatBytes(bytesOfRuns(rows.map(({ run }) => run)))}`;
    picker.busy = false;
  };
  return new Promise<{ row?: Row; action?: vscode.QuickInputButton } | undefined>((resolve) => {
    picker.onDidTriggerButton((action) => resolve({ action }));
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
  const agents = plural(run.agents, 'agent');
  return {
    run,
    iconPath,
    label: run.goal.trim().replace(/\s+/g, ' ').slice(0, 200),
    detail: [run.status, agents, formatListedCost(run), when, formatBytes(run.bytes)].join(' · '),
    buttons: [
      ...(run.status === 'interrupted' || run.status === 'paused' ? [CONTINUE] : []),
      DASHBOARD,
      EXPORT,
      DELETE,
    ],
  };
}

async function openExport(location: Location, id: string): Promise<void> {
  const content = exportRun(location, id, LONGEST_SHOWN);
  if (content !== undefined) {
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
    return;
  }
  const defaultUri = vscode.Uri.joinPath(vscode.Uri.file(location.folder), `swarm-${id}.md`);
  const title = 'This run is too long to show. Save it as';
  const file = await orCancel(vscode.window.showSaveDialog({ title, defaultUri }));
  await writeFile(file.fsPath, exportParts(location, id));
}

async function remove(session: Session, location: Location, { run: { id }, label }: Row): Promise<void> {
  const detail = `${label}\n\nIts conversations and its undo history go for good. Your files stay as they are.`;
  await orCancel(vscode.window.showWarningMessage('Delete this run?', { modal: true, detail }, 'Delete'));
  const open = session.openRuns.find((run) => run.id === id && session.owns(run));
  if (open) await session.close(open);
  const kept = await deleteRun(location, id);
  closeDeletedConversations();
  if (kept.length === 0) return;
  void vscode.window.showWarningMessage(withoutLinks(`Worktrees with unmerged work were kept: ${kept.join(', ')}`));
}
