import * as vscode from 'vscode';
import { readBacklog, type Reading } from '../../backlog/tickets/overview';
import { Halt, BacklogSession, type SessionOptions, type Watcher } from '../../backlog/session/session';
import type { Host } from '../../engine/host';
import type { Run } from '../../engine/run';
import { Refusal } from '../../protocol/errors';
import { withoutLinks } from '../commands';
import type { Session } from '../session';
import { Questions } from './questions';

export const TOKENS = { GITHUB_TOKEN: 'GitHub', LINEAR_API_KEY: 'Linear' };
/** A shared tracker is not read more often than this for the view's sake. */
const REREAD_MS = 5000;

export const secretName = (variable: string) => `swarm.backlog.${variable}`;

/** The window's one session, which the tickets that the user starts share, and the board as it was last read. */
export class BacklogSessions implements vscode.Disposable {
  readonly questions: Questions;
  readonly runs = new Set<Run>();
  readonly log = vscode.window.createOutputChannel('Swarm Backlog');
  private current?: { backlog: Promise<BacklogSession>; users: number; isAutopilot: boolean };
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
  }

  get running(): ReadonlyMap<string, string> {
    return this.active?.running ?? new Map();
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
  async work<Output>(host: Host, options: Partial<SessionOptions>, work: (backlog: BacklogSession) => Promise<Output>) {
    const isAutopilot = options.autopilot !== undefined;
    if (this.current && (isAutopilot || this.current.isAutopilot))
      throw new Refusal(`${this.current.isAutopilot ? 'The autopilot is' : 'Tickets are'} running. Stop that first.`);
    const person = isAutopilot ? undefined : this.questions;
    const open = () => this.open(host, { ...options, person });
    const current = (this.current ??= { backlog: this.closing.then(open), users: 0, isAutopilot });
    current.users++;
    void vscode.commands.executeCommand('setContext', 'swarm.backlog.busy', true);
    try {
      return await work((this.active = await current.backlog));
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      throw error.why === 'stopped' ? new vscode.CancellationError() : new Refusal(error.message);
    } finally {
      if (--current.users === 0) {
        this.closing = this.active?.close() ?? this.closing;
        this.current = this.active = undefined;
        void vscode.commands.executeCommand('setContext', 'swarm.backlog.busy', false);
      }
      this.forget();
    }
  }

  stop(): void {
    this.active?.stop();
  }

  dispose(): void {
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

  private readonly watcher: Watcher = {
    say: (text) => this.log.appendLine(`${new Date().toLocaleTimeString()} ${text}`),
    onRun: (run) => {
      this.runs.add(run);
      this.session.adopt(run);
      return () => (this.runs.delete(run), this.session.release(run));
    },
    onChange: () => {
      this.onChange();
      const delay = this.active?.config.tracker === 'markdown' ? 0 : REREAD_MS;
      this.reread ??= setTimeout(() => ((this.reread = undefined), this.forget()), delay);
    },
    onDelivery: ({ text }) => {
      const line = withoutLinks(text.replaceAll('\n- ', ' · '));
      const opened = vscode.window.showInformationMessage(line, 'Open Digest');
      void opened.then((chosen) => chosen && vscode.commands.executeCommand('swarm.backlog.digest'));
    },
  };
}
