import * as vscode from 'vscode';
import type { Run } from '../engine/run';
import type { RunEvent } from '../protocol/events';
import { groupPrompts } from '../protocol/prompts';
import { agentOf, pathOf, ROOT } from '../protocol/state';
import { formatCost } from '../protocol/usage';
import { registerCommand, withoutLinks } from './commands';
import { isAtWork, runningCommands } from './run-activity';
import type { Session } from './session';
import type { Sidebar } from './sidebar/view';

const REFRESH_MS = 200;
const LONGEST_QUOTE = 120;

/** Says in the badge, the status bar and one notification that something waits for the user. */
export class Attention {
  private readonly item = vscode.window.createStatusBarItem('swarm.status', vscode.StatusBarAlignment.Left);
  private readonly subscriptions = new Map<Run, () => void>();
  private timer?: NodeJS.Timeout;
  /** Holds until nothing waits any more, so that fifty prompts give one notification. */
  private notified = false;

  constructor(
    private readonly session: Session,
    private readonly sidebar: Sidebar,
  ) {
    this.item.name = 'Swarm';
    this.item.command = 'swarm.showWaiting';
    session.context.subscriptions.push(
      this.item,
      session.onDidChange(() => this.follow()),
      sidebar.onDidChangeVisibility(() => this.refresh()),
      registerCommand('swarm.showWaiting', () => this.showWaiting()),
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
        run.subscribe((event) => event.type !== 'text.streamed' && this.hear(run, event)),
      );
    }
    this.refresh();
  }

  private hear(run: Run, event: RunEvent): void {
    this.timer ??= setTimeout(() => this.refresh(), REFRESH_MS);
    if (event.type !== 'agent.ended' || event.agent !== ROOT || event.status === 'stopped') return;
    const outcome = event.status === 'done' ? 'is done' : 'ended early';
    if (this.session.owns(run) && !this.isInSight(run)) {
      void this.notify(run, `The swarm ${outcome}: ${quote(run.state.summary.goal)}`);
    }
  }

  private refresh(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { openRuns } = this.session;
    const waiting = openRuns.flatMap((run) => needsOf(run).map((text) => ({ run, text })));
    const summary = `${waiting.length} waiting for you`;
    this.sidebar.setBadge({ value: waiting.length, tooltip: waiting.length > 0 ? summary : '' });

    const active = openRuns.filter(isAtWork);
    const commands = openRuns.flatMap(runningCommands);
    this.item.text = waiting.length > 0 ? `$(bell-dot) Swarm: ${summary}` : progressOf(active, commands);
    this.item.tooltip = waiting[0]?.text ?? ['Show the swarm', ...commands.map(quote)].join('\n');
    this.item.backgroundColor = waiting[0] && new vscode.ThemeColor('statusBarItem.warningBackground');
    if (active.length + commands.length > 0) this.item.show();
    else this.item.hide();

    const unseen = waiting.find(({ run }) => !this.isInSight(run));
    if (waiting.length === 0) this.notified = false;
    else if (unseen && !this.notified) {
      this.notified = true;
      void this.notify(unseen.run, unseen.text);
    }
  }

  private isInSight(run: Run): boolean {
    return this.sidebar.visible && this.session.shown === run;
  }

  private async notify(run: Run, text: string): Promise<void> {
    if (!vscode.workspace.getConfiguration('swarm').get('notifications')) return;
    if (!(await vscode.window.showInformationMessage(withoutLinks(text), 'Show'))) return;
    if (this.subscriptions.has(run)) this.session.show(run);
    await this.session.reveal();
  }

  private async showWaiting(): Promise<void> {
    const { shown, openRuns } = this.session;
    const runs = openRuns.toSorted((a, b) => Number(b === shown) - Number(a === shown));
    const wanted =
      runs.find((run) => needsOf(run).length > 0) ??
      runs.find(isAtWork) ??
      runs.find((run) => runningCommands(run).length > 0);
    if (wanted && wanted !== shown) this.session.show(wanted);
    await this.session.reveal();
  }
}

/** One line for each card of the run. A pause that the user asked for needs nothing. */
function needsOf({ state }: Run): string[] {
  const { pause } = state.summary;
  const cards = groupPrompts(state.prompts.values()).map(([prompt]) => {
    const asker = quote(pathOf(state, prompt.agent));
    return prompt.kind === 'question'
      ? `${asker} asks: ${quote(prompt.question)}`
      : `${asker} wants to ${prompt.verb} ${quote(prompt.target)}`;
  });
  return pause && pause.cause !== 'user' ? [`The swarm is paused. ${pause.message}`, ...cards] : cards;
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
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
}
