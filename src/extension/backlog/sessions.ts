import * as vscode from 'vscode';
import { BacklogSession, type SessionOptions, type Watcher } from '../../backlog/session/session';
import { readBacklog, type Reading } from '../../backlog/tickets/overview';
import type { Host } from '../../engine';
import { Obstacle, showMessage } from '../commands';
import type { Session } from '../session';
import { offerToGoOn } from './interrupted';
import { remember } from './memory';
import { Questions } from './questions';
import { STOP_WORK } from './remedies';

export const TOKENS = { GITHUB_TOKEN: 'GitHub', LINEAR_API_KEY: 'Linear' };
/** A shared tracker is not read more often than this for the view's sake. */
const REREAD_MS = 5000;

type Work<Output> = (backlog: BacklogSession) => Promise<Output>;

export const secretName = (variable: string) => `swarm.backlog.${variable}`;

/** The window's one session, which the tickets that the user starts share, and the board as it was last read. */
export class BacklogSessions implements vscode.Disposable {
  readonly questions: Questions;
  readonly log = vscode.window.createOutputChannel('Swarm Backlog');
  /** Tickets whose next stage is shown when it starts, each with the test of whether the user still expects that. */
  readonly toShow = new Map<string, () => boolean>();
  private current?: { backlog: Promise<BacklogSession>; folder: string; users: number; isAutopilot: boolean };
  /** Those that the user has started by name. */
  private readonly tickets: string[] = [];
  private isDisposed = false;
  private readonly withdrawGoOn: (() => void) | undefined;
  private active?: BacklogSession;
  private closing: Promise<void> = Promise.resolve();
  /** Kept, because a tracker remembers what it has fetched. */
  private reader?: Promise<BacklogSession>;
  private board?: Promise<Reading>;
  private reread?: NodeJS.Timeout;

  constructor(
    private readonly session: Session,
    private readonly onChange: () => void,
  ) {
    this.questions = new Questions(onChange);
    this.withdrawGoOn = offerToGoOn(session, this.questions);
  }

  get running(): ReadonlyMap<string, string> {
    return this.active?.running ?? new Map();
  }

  get isBusy(): boolean {
    return this.current !== undefined;
  }

  /** Throws while the session that is under way keeps other work out. */
  requireRoom(forAutopilot: boolean): void {
    if (!this.current || !(forAutopilot || this.current.isAutopilot)) return;
    throw new Obstacle(
      `${this.current.isAutopilot ? 'The autopilot is' : 'Tickets are'} running. Stop that first.`,
      STOP_WORK,
    );
  }

  read(): Promise<Reading> {
    return (this.board ??= this.reading().then(readBacklog));
  }

  /** A session that only reads, and takes no lease. */
  reading(): Promise<BacklogSession> {
    this.reader ??= this.session.host().then((host) => this.open(host, {}));
    this.reader.catch(() => (this.reader = undefined));
    return this.reader;
  }

  /** With `reconnect`, the configuration or a token has changed. */
  forget(reconnect = false): void {
    if (reconnect) this.reader = undefined;
    this.board = undefined;
    this.onChange();
  }

  /** Attended work joins the session that is under way. The autopilot needs one to itself. */
  async work<Output>(
    host: Host,
    { ticket, ...options }: Partial<SessionOptions> & { ticket?: string },
    work: Work<Output>,
  ) {
    this.requireRoom(options.autopilot !== undefined);
    this.withdrawGoOn?.();
    if (ticket) this.tickets.push(ticket);
    return this.join(
      host,
      (backlog) => work(backlog).finally(() => ticket && this.tickets.splice(this.tickets.indexOf(ticket), 1)),
      options,
    );
  }

  /** For a brief change, which even the autopilot's session can make under its lease. */
  async join<Output>(host: Host, work: Work<Output>, options: Partial<SessionOptions> = {}): Promise<Output> {
    if (this.current && this.current.folder !== host.folder)
      throw new Obstacle("Another folder's backlog is running. Stop that first.", STOP_WORK);
    const isAutopilot = options.autopilot !== undefined;
    const open = () => this.open(host, { ...options, person: isAutopilot ? undefined : this.questions });
    const current = (this.current ??= { backlog: this.closing.then(open), folder: host.folder, users: 0, isAutopilot });
    current.users++;
    this.publish();
    try {
      return await work((this.active = await current.backlog));
    } finally {
      if (--current.users === 0) {
        this.closing = this.active?.close() ?? this.closing;
        this.current = this.active = undefined;
        this.tickets.length = 0;
      }
      this.publish();
    }
  }

  stop(): void {
    void this.current?.backlog.then(
      (backlog) => backlog.stop(),
      () => undefined,
    );
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.reread);
    void this.active?.close();
    this.log.dispose();
  }

  async open(host: Host, options: Partial<SessionOptions>): Promise<BacklogSession> {
    const env = { ...host.env };
    for (const name of Object.keys(TOKENS))
      env[name] = (await this.session.context.secrets.get(secretName(name))) ?? env[name];
    return BacklogSession.open({ ...host, env }, { ...options, watcher: this.watcher });
  }

  /** Tells the view what is under way, and notes it for the window that follows a reload. */
  private publish(): void {
    if (this.isDisposed) return;
    const { current, tickets } = this;
    const work = current && { folder: current.folder, isAutopilot: current.isAutopilot, tickets: [...tickets] };
    remember(this.session.context, { work: work?.isAutopilot || tickets.length > 0 ? work : undefined });
    void vscode.commands.executeCommand('setContext', 'swarm.backlog.busy', this.isBusy);
    this.forget();
  }

  private readonly watcher: Watcher = {
    say: (text) => this.log.appendLine(`${new Date().toLocaleTimeString()} ${text}`),
    highlight: (text) => void showMessage('info', text),
    onRun: (run, ticket = '') => {
      this.session.adopt(run, ticket || undefined);
      if (this.toShow.get(ticket)?.()) this.session.show(run);
      this.toShow.delete(ticket);
      return () => this.session.release(run);
    },
    onChange: () => {
      this.onChange();
      const delay = this.active?.config.tracker === 'markdown' ? 0 : REREAD_MS;
      this.reread ??= setTimeout(() => ((this.reread = undefined), this.forget()), delay);
    },
    onDelivery: ({ text }) => {
      const openDigest = { title: 'Open Digest', command: 'swarm.backlog.digest' };
      void showMessage('info', text.replaceAll('\n- ', ' · '), [openDigest]);
    },
  };
}
