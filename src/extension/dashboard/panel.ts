import { existsSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { DashboardSource, FromDashboard, ToDashboard } from '../../protocol/dashboard/dashboard';
import { reportingErrors } from '../commands';
import { openFile } from '../open-file';
import type { Session } from '../session';
import { showPage } from '../webview-page';
import { DashboardFeed } from './feed';

const BATCH_MS = 500;
const LONGEST_TITLE = 32;

/** One run's editor tab. While it is hidden it has no page, and reads nothing. */
export class DashboardPanel {
  private readonly feed: DashboardFeed;
  private timer?: NodeJS.Timeout;
  private reading = false;
  private visible: boolean;
  private fresh = false;

  constructor(
    private readonly session: Session,
    private readonly panel: vscode.WebviewPanel,
    private readonly source: DashboardSource,
  ) {
    this.feed = new DashboardFeed({ folder: source.folder, env: process.env }, source.run);
    panel.webview.onDidReceiveMessage((message: FromDashboard) => reportingErrors(() => this.receive(message)));
    this.visible = panel.visible;
    panel.onDidChangeViewState(() => {
      const returned = panel.visible && !this.visible;
      this.visible = panel.visible;
      // A tab that was only moved keeps its page, which then does not ask again.
      if (returned) void reportingErrors(() => this.sendAll());
    });
    panel.onDidDispose(() => (this.visible = false));
    panel.iconPath = vscode.Uri.joinPath(session.context.extensionUri, 'media', 'icon.png');
    showPage(panel.webview, session.context.extensionUri, 'dashboard');
  }

  private async receive(message: FromDashboard): Promise<unknown> {
    const { documents } = this.feed;
    switch (message.type) {
      case 'ready':
        return this.sendAll();
      case 'readDocument':
        return this.post({ type: 'document', document: await documents.read(message.name) });
      case 'editDocument': {
        const file = documents.fileOf(message.name);
        return file && openFile(file);
      }
      case 'openUrl':
        return /^https?:\/\//i.test(message.url) && vscode.env.openExternal(vscode.Uri.parse(message.url));
      case 'openFile': {
        // Markdown's links start at the document, but agents mostly write paths from the project's root.
        const document = documents.fileOf(message.from);
        const beside = document && path.resolve(path.dirname(document), message.path);
        const file = beside && existsSync(beside) ? beside : path.resolve(this.source.folder, message.path);
        return openFile(file, message.line);
      }
      case 'showAgent':
        if (this.session.shown?.id !== this.source.run) await this.session.reopen(this.source.run);
        return this.session.reveal(message.agent);
    }
  }

  private sendAll(): Promise<void> {
    this.fresh = true;
    this.post({ type: 'remember', source: this.source });
    return this.sendBatch();
  }

  private async sendBatch(): Promise<void> {
    if (this.reading || !this.visible) return;
    clearTimeout(this.timer);
    const { fresh } = this;
    this.fresh = false;
    this.reading = true;
    const messages = await this.feed.next(fresh).finally(() => (this.reading = false));
    // A page that loaded meanwhile has nothing for these changes to apply to.
    if (this.fresh) return this.sendBatch();
    for (const message of messages) this.post(message);
    this.timer = setTimeout(() => void reportingErrors(() => this.sendBatch()), BATCH_MS);
  }

  private post(message: ToDashboard): void {
    if (!this.visible) return;
    if (message.type === 'run' && message.fresh) this.panel.title = titleFor(message.run.goal);
    void this.panel.webview.postMessage(message);
  }
}

function titleFor(goal: string): string {
  const letters = [...goal.trim().replace(/\s+/g, ' ')];
  return `Dashboard: ${letters.slice(0, LONGEST_TITLE).join('')}${letters.length > LONGEST_TITLE ? '…' : ''}`;
}
