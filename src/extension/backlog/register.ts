import * as vscode from 'vscode';
import type { Host, Run } from '../../engine';
import { registerCommand, reportingErrors } from '../commands';
import { windowObstacle } from '../project/folders';
import type { Session } from '../session';
import type { BacklogCommands } from './commands';
import { recall } from './memory';
import type { Row } from './rows';

const COMMANDS = [
  'next',
  'run',
  'po',
  'new',
  'auto',
  'dryRun',
  'stop',
  'refresh',
  'answer',
  'open',
  'archive',
  'digest',
  'token',
  // Rows and buttons run these commands, which are not in the palette.
  'show',
  'openLink',
  'log',
  'configure',
  'createBranch',
] as const satisfies (keyof BacklogCommands)[];

/** The Backlog view and its commands. The backlog's code loads when either is first used. */
export class Backlog implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private readonly owned: vscode.Disposable;
  private loading?: Promise<BacklogCommands>;
  private loaded?: BacklogCommands;

  constructor(private readonly session: Session) {
    this.view = vscode.window.createTreeView<Row>('swarm.backlog', {
      treeDataProvider: {
        onDidChangeTreeData: this.onDidChange,
        getTreeItem: (row) => row,
        getChildren: async (row) => (row ? row.children : (await this.load()).rows()),
      },
    });
    const commands = COMMANDS.map((name) =>
      registerCommand(`swarm.backlog.${name}`, async (target?: unknown) => {
        const loaded = await this.load();
        return loaded.withRemedies<unknown>(() => loaded[name](target));
      }),
    );
    this.owned = vscode.Disposable.from(this.view, this.changed, ...commands);
    session.reopenConversation = (host, id) => this.reopenConversation(host, id);
    const { work, offers = {} } = recall(session.context);
    if ((work || Object.keys(offers).length > 0) && !windowObstacle()) void reportingErrors(() => this.load());
  }

  /** The text of each question that waits for the user. */
  get questions(): string[] {
    return this.loaded?.questions ?? [];
  }

  /** Tickets or the autopilot are under way, even if no stage runs just now. */
  get isBusy(): boolean {
    return this.loaded?.isBusy ?? false;
  }

  /** False when there was nothing to stop. */
  stop(): Promise<boolean> | boolean {
    return this.loaded?.stop() ?? false;
  }

  dispose(): void {
    this.loaded?.dispose();
    this.owned.dispose();
  }

  private load(): Promise<BacklogCommands> {
    return (this.loading ??= import('./commands').then(({ BacklogCommands }) => {
      this.loaded = new BacklogCommands(this.session, () => this.update());
      this.update();
      return this.loaded;
    }));
  }

  private update(): void {
    const { length } = this.questions;
    if (length !== (this.view.badge?.value ?? 0))
      this.view.badge = { value: length, tooltip: length > 0 ? `${length} waiting for you in the backlog` : '' };
    this.changed.fire();
  }

  private async reopenConversation(host: Host, id: string): Promise<Run | undefined> {
    // Any other run is reopened without loading the backlog.
    const { describeRun } = await import('../../engine/history');
    const listing = describeRun(host, id);
    if (listing.status === 'unreadable' || listing.drivenBy !== 'product-owner') return undefined;
    const loaded = await this.load();
    return loaded.withRemedies(() => loaded.conversations.open(host, { resume: id }));
  }
}
