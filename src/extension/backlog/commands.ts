import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { checkAgents, offerFreshStart, runTicket } from '../../backlog/attended';
import { dryRun, capsOf, runAutopilot } from '../../backlog/autopilot';
import { digestFile } from '../../backlog/pipeline/digest';
import { overview } from '../../backlog/tickets/overview';
import { talkToProductOwner } from '../../backlog/pipeline/product-owner';
import { AccessDenied } from '../../backlog/trackers/tracker';
import type { Host } from '../../engine/host';
import { messageOf, Refusal } from '../../protocol/errors';
import type { Mode } from '../../protocol/rules';
import { whyNoSandbox } from '../../workspace/sandbox';
import { NothingToDo, orCancel, withoutLinks } from '../commands';
import { openFile } from '../open-file';
import type { Session } from '../session';
import { boardRows, problemRow, Row, tokenRow } from './rows';
import { secretName, BacklogSessions, TOKENS } from './sessions';
import { provideTexts, showText } from './texts';

const NEW_BODY = '## Acceptance criteria\n\n1.';

/** A target is a row of the view, or what the user typed after a slash command. */
export class BacklogCommands implements vscode.Disposable {
  private readonly sessions: BacklogSessions;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly session: Session,
    onChange: () => void,
  ) {
    const sessions = (this.sessions = new BacklogSessions(session, onChange));
    const files = vscode.workspace.createFileSystemWatcher('**/.swarm/{backlog,backlog/*}');
    for (const on of [files.onDidCreate, files.onDidChange, files.onDidDelete]) on(() => sessions.forget());
    const projects = session.onDidChangeProject(() => sessions.forget(true));
    this.owned = vscode.Disposable.from(sessions, files, projects, provideTexts());
  }

  async rows(): Promise<Row[]> {
    const { sessions, session } = this;
    if (!session.folder || !vscode.workspace.isTrusted) return [];
    try {
      const reading = await sessions.read();
      return boardRows(overview(reading, sessions.running), reading.board.problems(), [...sessions.questions.pending]);
    } catch (error) {
      return [problemRow(messageOf(error)), ...(error instanceof AccessDenied ? [tokenRow()] : [])];
    }
  }

  next(): Promise<void> {
    return this.run();
  }

  async run(target?: unknown): Promise<void> {
    const id = ticketOf(target) ?? (await this.pickReady());
    if (this.sessions.running.has(id)) return this.showRunning(id);
    const rest = await this.sessions.work(await this.session.readyHost(), {}, (backlog) => runTicket(backlog, id));
    const text = withoutLinks(`${rest.id} is ${rest.status}. ${rest.why}`);
    void (rest.status === 'blocked'
      ? vscode.window.showWarningMessage(text)
      : vscode.window.showInformationMessage(text));
  }

  async po(topic?: unknown): Promise<void> {
    const host = await this.session.readyHost();
    await this.session.reveal();
    const created = await this.sessions.work(host, {}, (backlog) => {
      checkAgents(backlog);
      return talkToProductOwner(backlog, typeof topic === 'string' ? topic : '');
    });
    if (created.length > 0) void vscode.window.showInformationMessage(withoutLinks(`Created ${created.join(', ')}.`));
  }

  async new(): Promise<void> {
    const { tracker } = (await this.sessions.reading()).store;
    const validateInput = (text: string) => (text.trim() ? undefined : 'Give it a title.');
    const title = await orCancel(vscode.window.showInputBox({ prompt: "The new ticket's title", validateInput }));
    const id = await tracker.create({ title: title.trim(), body: NEW_BODY, labels: ['role:feature'] });
    this.sessions.forget();
    await this.open(id);
  }

  async auto(): Promise<void> {
    const host = await this.session.readyHost();
    const options = await autopilotOptions(host);
    const { lines, obstacles } = await dryRun(await this.sessions.open(host, options));
    if (obstacles.length > 0) throw new Refusal(`The autopilot cannot start. ${obstacles.join(' ')}`);
    const question = 'Start the autopilot? It builds and merges tickets without asking.';
    const detail = lines.length > 30 ? [...lines.slice(0, 20), '…', ...lines.slice(-8)] : lines;
    await orCancel(vscode.window.showInformationMessage(question, { modal: true, detail: detail.join('\n') }, 'Start'));
    const { summary } = await this.sessions.work(host, options, runAutopilot);
    this.sessions.log.appendLine(summary);
    const shown = vscode.window.showInformationMessage(withoutLinks(`The autopilot has ended. ${summary}`), 'Show Log');
    void shown.then((chosen) => chosen && this.sessions.log.show());
  }

  async dryRun(): Promise<void> {
    const host = await this.session.host();
    const { lines, obstacles } = await dryRun(await this.sessions.open(host, await autopilotOptions(host)));
    const refusal = obstacles.length > 0 ? ['It could not start:', ...obstacles.map((one) => `- ${one}`), ''] : [];
    await showText('Autopilot preview', [...refusal, ...lines].join('\n'));
  }

  stop(): void {
    this.sessions.stop();
  }

  refresh(): void {
    this.sessions.forget();
  }

  async answer(target?: unknown): Promise<void> {
    const [oldest] = this.sessions.questions.pending;
    const question = (target instanceof Row && target.question) || oldest;
    if (!question) throw new NothingToDo('The backlog is not waiting for an answer.');
    await question.ask();
  }

  async open(target?: unknown): Promise<void> {
    const id = ticketOf(target);
    if (!id) return this.answer(target);
    const { link } = (await this.sessions.read()).board.get(id);
    await (/^https?:/.test(link) ? vscode.env.openExternal(vscode.Uri.parse(link)) : openFile(link));
  }

  async archive(): Promise<void> {
    await this.sessions.work(await this.session.readyHost(), {}, offerFreshStart);
  }

  async digest(): Promise<void> {
    const file = digestFile((await this.session.host()).folder);
    if (!existsSync(file)) throw new NothingToDo('Nothing has been delivered yet.');
    await openFile(file);
  }

  async token(): Promise<void> {
    const items = Object.entries(TOKENS).map(([variable, label]) => ({ label, variable }));
    const { label, variable } = await orCancel(vscode.window.showQuickPick(items, { title: 'Set the token for' }));
    const prompt = `Your ${label} token. Leave it empty to use ${variable} from the environment.`;
    const token = (await orCancel(vscode.window.showInputBox({ prompt, password: true, ignoreFocusOut: true }))).trim();
    const { secrets } = this.session.context;
    await (token ? secrets.store(secretName(variable), token) : secrets.delete(secretName(variable)));
    this.sessions.forget(true);
  }

  dispose(): void {
    this.owned.dispose();
  }

  private async pickReady(): Promise<string> {
    this.sessions.forget();
    const views = overview(await this.sessions.read(), this.sessions.running).filter(
      ({ status }) => status === 'ready',
    );
    if (views.length === 0)
      throw new NothingToDo('No ticket is ready. The Backlog view says what the others wait for.');
    const items = views.map(({ ticket: { id, title }, detail }) => ({
      id,
      label: `${id} ${title}`,
      description: detail,
    }));
    return (
      await orCancel(vscode.window.showQuickPick(items, { title: 'Ready tickets', placeHolder: 'Pick one to run it' }))
    ).id;
  }

  private async showRunning(id: string): Promise<void> {
    const run = [...this.sessions.runs].find(({ state }) => state.summary.goal.startsWith(`${id} `));
    if (run) this.session.show(run);
    await this.session.reveal();
  }
}

function ticketOf(target: unknown): string | undefined {
  return (target instanceof Row ? target.ticket : typeof target === 'string' && target.trim()) || undefined;
}

async function autopilotOptions(host: Host) {
  const { config } = host.project();
  const autopilot = capsOf(config.backlog);
  if (config.mode !== 'ask') return { autopilot };
  const unconfined = whyNoSandbox(config.sandbox, host.env);
  const modes: (vscode.QuickPickItem & { label: Mode })[] = [
    { label: 'auto', detail: unconfined ?? 'Agents edit freely, and run commands in the sandbox.' },
    { label: 'edits', detail: 'Agents edit freely. A command that no rule allows blocks its ticket.' },
  ];
  const title = 'Nobody will be asked. What may agents do?';
  return { autopilot, mode: (await orCancel(vscode.window.showQuickPick(modes, { title }))).label };
}
