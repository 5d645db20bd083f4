import * as vscode from 'vscode';
import {
  STATUSES,
  summaryOf,
  type Status,
  type TicketProblem,
  type TicketRecord,
  type TicketView,
} from '../../backlog';
import type { Pending } from './questions';
import { openingLink } from './remedies';
import { showing } from './texts';

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

const LOOKS: Record<Status, { name: string; icon: string; color?: string }> = {
  running: { name: 'Running', icon: 'sync~spin' },
  ready: { name: 'Ready', icon: 'circle-large-outline' },
  waiting: { name: 'Waiting', icon: 'watch' },
  blocked: { name: 'Blocked', icon: 'circle-slash', color: 'list.errorForeground' },
  done: { name: 'Done', icon: 'pass', color: 'testing.iconPassed' },
};
const VERDICTS = { pass: LOOKS.done, fail: { ...LOOKS.blocked, icon: 'error' }, blocked: LOOKS.blocked };

export class Row extends vscode.TreeItem {
  children: Row[] = [];
  ticket?: string;
  question?: number;
  /** The conversation that its question comes from. */
  run?: string;
}

export function boardRows(views: TicketView[], problems: TicketProblem[]): Row[] {
  const groups = STATUSES.flatMap((status) => {
    const members = views.filter((view) => view.status === status);
    if (members.length === 0) return [];
    const group = new Row(LOOKS[status].name, status === 'done' ? Collapsed : Expanded);
    group.id = status;
    group.description = String(members.length);
    group.children = (status === 'done' ? members.reverse() : members).map(ticketRow);
    return group;
  });
  return [...problems.map(problemRow), ...groups];
}

export function problemRow({ text, link }: TicketProblem): Row {
  const row = new Row(text);
  row.iconPath = icon({ icon: 'warning', color: 'list.warningForeground' });
  row.command = link ? openingLink(link) : showing('Problem', text);
  return row;
}

export function buttonRow(command: vscode.Command): Row {
  const row = new Row(`${command.title}…`);
  row.iconPath = new vscode.ThemeIcon('arrow-right');
  row.command = command;
  return row;
}

export function questionRow([id, question]: [number, Pending]): Row {
  const row = new Row(question.text);
  row.question = id;
  row.run = question.run;
  row.contextValue = question.run ? 'proposal' : question.ticket ? 'asking' : 'question';
  row.ticket = question.ticket;
  row.iconPath = icon({ icon: 'bell-dot', color: 'list.warningForeground' });
  row.command = { title: 'Answer', command: 'swarm.backlog.answer', arguments: [id] };
  return row;
}

function ticketRow({ ticket, status, detail, results }: TicketView): Row {
  const { id, title, labels } = ticket;
  const row = new Row(`${id} ${title}`, results.length > 0 ? Collapsed : None);
  row.id = `${status} ${id} ${results.length > 0}`;
  row.ticket = id;
  row.description = detail;
  row.tooltip = [`${id}: ${title}`, labels.join(', '), detail].filter(Boolean).join('\n');
  row.iconPath = icon(LOOKS[status]);
  row.contextValue = status === 'ready' || status === 'blocked' ? 'runnable' : 'ticket';
  row.accessibilityInformation = { label: [`${id} ${title}`, status, detail].filter(Boolean).join(', ') };
  row.children = results.map((result) => resultRow(id, result));
  if (status === 'running') row.command = { title: 'Show', command: 'swarm.backlog.show', arguments: [id] };
  return row;
}

function resultRow(id: string, record: TicketRecord): Row {
  const { kind, role, verdict = 'pass', text } = record;
  const label = kind === 'merged' ? 'merged' : `${role}: ${verdict}`;
  const row = new Row(label);
  row.description = summaryOf(record);
  row.tooltip = text.slice(0, 2000);
  row.accessibilityInformation = { label: `${label}, ${row.description}` };
  row.iconPath = icon(kind === 'merged' ? { icon: 'git-merge' } : VERDICTS[verdict]);
  row.command = showing(`${id} ${role ?? kind}`, text);
  return row;
}

function icon(look: { icon: string; color?: string }): vscode.ThemeIcon {
  return new vscode.ThemeIcon(look.icon, look.color ? new vscode.ThemeColor(look.color) : undefined);
}
