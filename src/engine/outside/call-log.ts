import { randomUUID } from 'node:crypto';
import type * as acp from '@agentclientprotocol/sdk';
import * as z from 'zod';
import type { CallOutcome, ToolResult } from '../../protocol/events';
import { agentOf } from '../../protocol/state';
import { clip } from '../../protocol/text';
import type { Todo } from '../../protocol/todos';
import { showActivity, type AgentContext } from '../core/context';
import { ReportedCall } from './reported-call';
import { teamToolsOf, type Session } from './sessions';

const LONGEST_TEXT = 20_000;
const LONGEST_LABEL = 100;

const Todos = z.array(
  z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed', 'cancelled']) }),
);

export interface LoggedCall {
  id: string;
  call: ReportedCall;
  /** What the log last showed of it. */
  shown?: string;
  isFinished?: boolean;
  /** It waits for Swarm's permission. */
  isAsking?: boolean;
  /** The files that it may write. */
  approved?: string[];
  writes?: string[];
}

export const newCallId = () => `outside-${randomUUID().slice(0, 13)}`;

/** Journals what an outside agent says and does in one turn, in the order in which it tells of it. */
export class CallLog {
  /** What the agent has said since its last call. */
  text = '';
  /** What it said before that. */
  earlierText = '';
  private readonly calls = new Map<string, LoggedCall>();

  constructor(
    private readonly context: AgentContext,
    private readonly session: Session,
  ) {}

  get open(): LoggedCall[] {
    return [...this.calls.values()].filter(({ isFinished }) => !isFinished);
  }

  say(text: string): void {
    const { run, id } = this.context;
    this.text += text;
    run.ledger.stream({ type: 'text.streamed', agent: id, text: run.secrets.mask(text, id) });
  }

  plan(todos: Todo[]): void {
    const { run, id } = this.context;
    run.ledger.emit({
      type: 'todos.written',
      agent: id,
      todos: todos.map(({ content, status }) => ({ content, status })),
    });
  }

  /** The team server logs its own calls. */
  isTeamCall({ teamTool }: ReportedCall): boolean {
    return teamTool !== undefined && teamToolsOf(this.context).some(({ name }) => name === teamTool);
  }

  report(update: acp.ToolCallUpdate): LoggedCall {
    const { run, id } = this.context;
    const known = this.calls.get(update.toolCallId);
    // Some agents use an id again.
    const isAnother = known?.call.isOver && update.title && (update.status ?? 'pending') === 'pending';
    const logged =
      known && !isAnother ? known : { id: newCallId(), call: new ReportedCall(agentOf(run.state, id).workspace) };
    this.calls.set(update.toolCallId, logged);
    const { call } = logged;
    call.update(update);
    if (logged.isFinished) return logged;
    if (!logged.shown && this.isTeamCall(call)) return Object.assign(logged, { isFinished: call.isOver });
    if (!logged.shown && this.mayBeTeamCall(call)) return logged;

    const { name, input, label } = call.describe();
    const shown = JSON.stringify([name, input]);
    if (shown !== logged.shown) this.begin(logged.id, name, input);
    if (shown !== logged.shown && call.status !== 'pending' && !logged.isAsking) this.showWork(label);
    logged.shown = shown;
    if (call.writes) this.noteWrites(logged, call.status === 'pending' || logged.isAsking ? [] : call.files);
    if (call.isOver) this.finish(logged, call.result());
    return logged;
  }

  showWork(label: string): void {
    showActivity(this.context, { kind: 'tool', label: this.maskAndClip(label, LONGEST_LABEL) });
  }

  /** Sets the files that a call is writing now. One that it only asks about may be another agent's. */
  noteWrites(logged: LoggedCall, files: string[]): void {
    logged.writes = files;
    const all = new Set([...this.calls.values()].flatMap(({ writes = [] }) => writes));
    this.session.writes.splice(0, Infinity, ...[...all].map((path) => ({ kind: 'edit' as const, path })));
  }

  begin(callId: string, name: string, input: unknown): void {
    const { run, id } = this.context;
    if (this.text.trim()) {
      run.ledger.emit({ type: 'outside.said', agent: id, text: this.text.toWellFormed() });
      this.earlierText = this.text;
    }
    this.text = '';
    const text = JSON.stringify(input, (_, value: unknown) =>
      typeof value === 'string' ? this.maskAndClip(value, LONGEST_TEXT) : value,
    );
    const call = { id: callId, name: this.maskAndClip(name, LONGEST_LABEL), arguments: text };
    run.ledger.emit({ type: 'outside.called', agent: id, call });
  }

  end(callId: string, { change, ...result }: ToolResult, command?: string): void {
    const { run, id } = this.context;
    const text = this.maskAndClip(result.text, LONGEST_TEXT);
    const clipped = {
      ...result,
      text,
      change: change && { ...change, diff: this.maskAndClip(change.diff, 2 * LONGEST_TEXT) },
    };
    run.ledger.emit({ type: 'outside.finished', agent: id, callId, result: clipped, command });
    if (this.open.length === 0) showActivity(this.context, { kind: 'model' });
  }

  finish(logged: LoggedCall, result: ToolResult): void {
    if (logged.isFinished) return;
    logged.isFinished = true;
    const { call, id, shown, isAsking } = logged;
    if (!shown) return;
    const hasRun = !isAsking && result.outcome !== 'denied';
    this.end(id, result, hasRun && !result.command ? call.command : undefined);
    const todos = Todos.safeParse(call.input.todos).data;
    if (todos && !result.isError) this.plan(todos);
    const forget = () => this.noteWrites(logged, []);
    if (hasRun && (call.writes || call.kind === 'execute')) void this.session.watch.look().then(forget);
    else forget();
  }

  /** Gives the calls that the agent left open a result. */
  finishAll(outcome: CallOutcome): void {
    for (const logged of this.open)
      this.finish(logged, { text: 'The turn ended before this call did.', isError: true, outcome });
  }

  /** Gemini CLI announces `Tool(arguments)`, and names the tool's server only when it asks. */
  private mayBeTeamCall({ kind, status, name, title }: ReportedCall): boolean {
    if (kind !== 'other' || status !== 'pending' || name) return false;
    return teamToolsOf(this.context).some((tool) => title.startsWith(`${tool.name}(`));
  }

  /** Masked before it is cut, since half a secret would not be recognised. */
  private maskAndClip(whole: string, longest: number): string {
    return clip(this.context.run.secrets.mask(whole, this.context.id), longest).toWellFormed();
  }
}
