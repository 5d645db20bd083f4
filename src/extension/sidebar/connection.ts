import * as vscode from 'vscode';
import { messageOf, Refusal } from '../../protocol/errors';
import type { ConversationSource, FromSidebar, Handlers, Requests, ToSidebar } from '../../protocol/views/sidebar';
import { onDidChoose, rememberedChoices } from '../composer/memory';
import { isDemo } from '../demo/folder';
import type { Session } from '../session';
import { hostRequests } from './requests';
import { RunFeed, type FedRun } from './run-feed';
import { setupOf } from './setup';

/** Ties a page to one agent of one run, whichever run the sidebar shows. */
export interface Pin {
  source: ConversationSource;
  current(): FedRun;
  /** Gets the run ready for a request of the page. */
  prepare(method: keyof Requests): Promise<void>;
}

/** Keeps the page of the sidebar or of a conversation tab up to date, and answers its requests. */
export class Connection {
  private readonly subscriptions: vscode.Disposable;
  private readonly requests: Partial<Handlers<keyof Requests>>;
  private feed?: RunFeed;
  private feedRun?: FedRun;
  /** The messages that wait for the page to load. Undefined once it has. */
  private held?: ToSidebar[] = [];

  constructor(
    private readonly session: Session,
    private readonly webview: vscode.Webview,
    private readonly pin?: Pin,
  ) {
    this.requests = { ...hostRequests(session), ready: () => this.onReady() };
    // Only the sidebar's draft holds the shown run in place.
    if (pin) this.requests.drafting = () => undefined;
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((request: FromSidebar) => this.answer(request)),
      session.onDidChange(() => !this.held && this.wantedRun() !== this.feedRun && this.showRun()),
      session.onDidChangeProject(() => !this.held && this.showSetup()),
      onDidChoose((choices) => this.post({ type: 'choices', choices })),
      session.onDidReveal((agent) => !pin && this.postWhenReady({ type: 'reveal', agent })),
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
    if (this.pin) this.post({ type: 'pin', source: this.pin.source });
    this.post({ type: 'choices', choices: rememberedChoices(this.session.context) });
    await this.showSetup();
    this.showRun();
    this.held?.forEach(this.post);
    this.held = undefined;
  }

  private async showSetup(): Promise<void> {
    this.post({ type: 'setup', setup: await setupOf(this.session) });
  }

  private wantedRun(): FedRun | undefined {
    return this.pin ? this.pin.current() : this.session.shown;
  }

  private showRun(): void {
    const run = (this.feedRun = this.wantedRun());
    this.feed?.dispose();
    this.feed =
      run && new RunFeed(run, this.post, { demo: isDemo(this.session.context, run), only: this.pin?.source.agent });
    if (!run) this.post({ type: 'noRun' });
  }

  private async answer({ id, method, params, run }: FromSidebar): Promise<void> {
    try {
      if (this.pin) await this.pin.prepare(method);
      const handlers = { ...this.feed?.requests, ...this.requests };
      const handler = handlers[method] as ((given: typeof params) => unknown) | undefined;
      if (!handler) throw new Refusal('No run is open.');
      // Every run has the same agent ids, so a stop or an undo would work on the wrong one.
      if (method === 'command' && run !== this.feedRun?.id)
        throw new Refusal('Another run is shown now, so nothing was done.');
      const result = await handler(params);
      // The user is waiting to see what their action did.
      if (method === 'command' || method === 'message') this.feed?.flush();
      this.post({ type: 'reply', id, result });
    } catch (error) {
      this.post({ type: 'reply', id, error: error instanceof vscode.CancellationError ? '' : messageOf(error) });
    }
  }
}
