import * as vscode from 'vscode';
import type { Run } from '../engine';
import type { RunEvent } from '../protocol/events';
import { groupPrompts } from '../protocol/prompts';
import { agentOf, pathOf, ROOT } from '../protocol/state';
import { formatCost } from '../protocol/usage';
import { outdatedRefusal } from '../protocol/views/pause-text';
import { clip } from '../protocol/text';
import type { Backlog } from './backlog/register';
import { orCancel, registerCommand, showMessage } from './commands';
import { runningCommands } from './runs/run-activity';
import type { Session } from './session';
import type { Sidebar } from './sidebar/view';
import { showWaitingNotice } from './waiting-notice';

const REFRESH_MS = 200;
const LONGEST_QUOTE = 120;

/** Says in the badge, the status bar and a notification that something waits for the user. */
export class Attention {
  private readonly item = vscode.window.createStatusBarItem('swarm.status', vscode.StatusBarAlignment.Left);
  private readonly subscriptions = new Map<Run, () => void>();
  private timer?: NodeJS.Timeout;
  /** Each run's notification. It is kept until nothing waits in the run, so that fifty prompts give one. */
  private readonly notices = new Map<Run, vscode.Disposable>();

  constructor(
    private readonly session: Session,
    private readonly sidebar: Sidebar,
    private readonly backlog: Backlog,
  ) {
    this.item.name = 'Swarm';
    this.item.command = 'swarm.showWaiting';
    session.context.subscriptions.push(
      this.item,
      session.onDidChange(() => this.follow()),
      sidebar.onDidChangeVisibility(() => this.refresh()),
      backlog.onDidChange(() => this.refresh()),
      registerCommand('swarm.showWaiting', () => this.showWaiting()),
      registerCommand('swarm.showRun', (id: string) => this.showRun(id)),
      { dispose: () => clearTimeout(this.timer) },
    );
  }

  private follow(): void {
    const { openRuns } = this.session;
    for (const [run, unsubscribe] of this.subscriptions) {
      if (openRuns.includes(run)) continue;
      unsubscribe();
      this.subscriptions.delete(run);
    }
    for (const run of openRuns.filter((open) => !this.subscriptions.has(open))) {
      this.subscriptions.set(
        run,
        run.subscribe((event) => event.type !== 'text.streamed' && this.onEvent(run, event)),
      );
    }
    this.refresh();
  }

  private onEvent(run: Run, event: RunEvent): void {
    this.timer ??= setTimeout(() => this.refresh(), REFRESH_MS);
    if (event.type !== 'agent.ended' || event.agent !== ROOT || event.status === 'stopped') return;
    const outcome = event.status === 'done' ? 'is done' : 'ended early';
    const isWanted = vscode.workspace.getConfiguration('swarm').get('notifications');
    if (isWanted && this.session.owns(run) && !this.isVisible(run))
      void showMessage('info', `The swarm ${outcome}: ${quote(run.state.summary.goal)}`, [showing(run)]);
  }

  private refresh(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { openRuns } = this.session;
    const cards = openRuns.flatMap((run) => this.waitingTexts(run));
    // The Backlog view has a badge of its own, and the icon adds the two up.
    this.sidebar.setBadge({ value: cards.length, tooltip: cards.length > 0 ? `${cards.length} waiting for you` : '' });

    const waiting = [...cards, ...this.backlog.questions];
    const active = openRuns.filter((run) => run.isActive);
    const commands = openRuns.flatMap(runningCommands);
    const { isBusy } = this.backlog;
    if (waiting.length > 0) this.item.text = `$(bell-dot) Swarm: ${waiting.length} waiting for you`;
    else if (isBusy && active.length === 0) this.item.text = '$(sync~spin) Swarm: backlog at work';
    else this.item.text = progressOf(active, commands);
    this.item.tooltip = waiting[0] ?? ['Show the swarm', ...commands.map(quote)].join('\n');
    this.item.backgroundColor = waiting[0] ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    if (isBusy || waiting.length + active.length + commands.length > 0) this.item.show();
    else this.item.hide();
    this.updateNotices();
  }

  private updateNotices(): void {
    const { openRuns } = this.session;
    for (const [run, notice] of this.notices) {
      const isOver = !openRuns.includes(run) || waitingTexts(run).length === 0;
      if (isOver || this.isVisible(run)) notice.dispose();
      if (isOver) this.notices.delete(run);
    }
    for (const run of openRuns) {
      const [text] = this.waitingTexts(run);
      if (text && !this.isVisible(run) && !this.notices.has(run))
        this.notices.set(run, showWaitingNotice(text, showing(run)));
    }
  }

  private waitingTexts(run: Run): string[] {
    const ticket = this.session.ticketOf(run);
    return waitingTexts(run).map((text) => (ticket ? `${ticket}: ${text}` : text));
  }

  private isVisible(run: Run): boolean {
    return this.sidebar.visible && this.session.shown === run;
  }

  private async showRun(id: string): Promise<void> {
    const run = this.session.openRuns.find((open) => open.id === id);
    if (run) this.session.show(run);
    await this.session.reveal();
  }

  /** Goes to a card, else to the backlog's question, else to what is at work. */
  private async showWaiting(): Promise<void> {
    const { shown, openRuns } = this.session;
    const runs = openRuns.toSorted((a, b) => Number(b === shown) - Number(a === shown));
    const asking = runs.find((run) => waitingTexts(run).length > 0);
    if (!asking && this.backlog.questions.length > 0) return vscode.commands.executeCommand('swarm.backlog.answer');
    const busy = runs.filter((run) => run.isActive || runningCommands(run).length > 0);
    const wanted = asking ?? (busy.length > 1 ? await pickRun(busy) : busy[0]);
    if (!wanted && this.backlog.isBusy) return vscode.commands.executeCommand('swarm.backlog.focus');
    if (wanted && wanted !== shown) this.session.show(wanted);
    await this.session.reveal();
  }
}

function showing({ id }: Run): vscode.Command {
  return { title: 'Show', command: 'swarm.showRun', arguments: [id] };
}

async function pickRun(runs: Run[]): Promise<Run> {
  const items = runs.map((run) => ({
    run,
    label: quote(run.state.summary.goal),
    description: formatCost(agentOf(run.state, ROOT).subtreeUsage),
  }));
  return (await orCancel(vscode.window.showQuickPick(items, { placeHolder: 'Which run should be shown?' }))).run;
}

/** One line for each card of the run. A pause that the user asked for needs nothing. */
function waitingTexts({ state }: Run): string[] {
  const { pause } = state.summary;
  const cards = groupPrompts(state.prompts.values()).map(([prompt]) => {
    const asker = quote(pathOf(state, prompt.agent));
    if (prompt.kind === 'plan') return `${asker} proposes a plan`;
    return prompt.kind === 'question'
      ? `${asker} asks: ${quote(prompt.question)}`
      : `${asker} wants to ${prompt.verb} ${quote(prompt.target)}`;
  });
  return pause && pause.cause !== 'user' && !(pause.cause === 'plan' && cards.length > 0)
    ? [`The swarm is paused. ${outdatedRefusal(state.summary) ?? pause.message}`, ...cards]
    : cards;
}

function progressOf(active: Run[], commands: string[]): string {
  if (active.length === 0) return `$(terminal) Swarm: ${commands.length} still running`;
  const going = active.filter(({ state }) => !state.summary.pause).map(({ state }) => agentOf(state, ROOT));
  const [first] = going;
  if (!first) return '$(debug-pause) Swarm: paused';
  const agents = going.reduce((sum, root) => sum + 1 + root.activeBelow, 0);
  const cost = going.length === 1 ? formatCost(first.subtreeUsage) : `${going.length} runs`;
  return `$(sync~spin) Swarm: ${agents} at work · ${cost}`;
}

function quote(text: string): string {
  return clip(text.trim().replace(/\s+/g, ' '), LONGEST_QUOTE);
}
