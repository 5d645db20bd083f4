import * as vscode from 'vscode';
import type { Run } from '../../engine';
import { messageOf, Refusal } from '../../protocol/errors';
import type { FromSidebar, Handlers, Requests, ToSidebar } from '../../protocol/views/sidebar';
import { isDemo } from '../demo/folder';
import type { Session } from '../session';
import { hostRequests } from './requests';
import { RunFeed } from './run-feed';
import { setupOf } from './setup';

/** Keeps the sidebar's page up to date, and answers its requests. */
export class Connection {
  private readonly subscriptions: vscode.Disposable;
  private readonly requests: Partial<Handlers<keyof Requests>>;
  private feed?: RunFeed;
  private feedRun?: Run;
  /** The messages that wait for the page to load. Undefined once it has. */
  private held?: ToSidebar[] = [];

  constructor(
    private readonly session: Session,
    private readonly webview: vscode.Webview,
  ) {
    this.requests = { ...hostRequests(session), ready: () => this.onReady() };
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((request: FromSidebar) => this.answer(request)),
      session.onDidChange(() => !this.held && session.shown !== this.feedRun && this.showRun()),
      session.onDidChangeProject(() => !this.held && this.showSetup()),
      session.onDidReveal((agent) => this.postWhenReady({ type: 'reveal', agent })),
    );
  }

  postWhenReady(message: ToSidebar): void {
    if (this.held) this.held.push(message);
    else this.post(message);
  }

  dispose(): void {
    this.subscriptions.dispose();
    this.feed?.dispose();
  }

  private readonly post = (message: ToSidebar): void => void this.webview.postMessage(message);

  private async onReady(): Promise<void> {
    await this.showSetup();
    this.showRun();
    this.held?.forEach(this.post);
    this.held = undefined;
  }

  private async showSetup(): Promise<void> {
    this.post({ type: 'setup', setup: await setupOf(this.session) });
  }

  private showRun(): void {
    const run = (this.feedRun = this.session.shown);
    this.feed?.dispose();
    this.feed = run && new RunFeed(run, this.post, { demo: isDemo(this.session.context, run) });
    if (!run) this.post({ type: 'noRun' });
  }

  private async answer({ id, method, params }: FromSidebar): Promise<void> {
    try {
      const handlers = { ...this.feed?.requests, ...this.requests };
      const handler = handlers[method] as ((given: typeof params) => unknown) | undefined;
      if (!handler) throw new Refusal('No run is open.');
      this.post({ type: 'reply', id, result: await handler(params) });
    } catch (error) {
      this.post({ type: 'reply', id, error: error instanceof vscode.CancellationError ? '' : messageOf(error) });
    }
  }
}
