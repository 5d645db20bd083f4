import { readFileSync } from 'node:fs';
import * as acp from '@agentclientprotocol/sdk';
import pLimit from 'p-limit';
import { messageOf, Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { CallPrevented, DeniedByUser, OUTCOME_TEXTS } from '../../protocol/tools/outcome';
import { prepareChange } from '../../tools/editing/file-change';
import { decodeText } from '../../workspace/files/file-text';
import { displayPath, isFile } from '../../workspace/paths/paths';
import type { Calls } from '../calls/calls';
import { checkShellWrites } from '../changes/claims';
import { recordOf, type AgentContext } from '../core/context';
import { markQuoted } from '../core/quoting';
import { fromSwarm, sendNotice } from '../mail/mail';
import { accessesToWrite, asToolCall, standIn } from './access';
import { newCallId, type CallLog, type LoggedCall } from './call-log';
import { teamToolsOf, termsOf, type Session } from './sessions';

const CANCELLED = { outcome: { outcome: 'cancelled' } } as const;
const END_TURN = 'End your turn now, with no further call.';

/** Answers what an outside agent asks of Swarm in one turn: permissions, files and the team tools. */
export class Requests {
  /** What the agent is told of each call that was refused. */
  readonly refusals: string[] = [];
  /** The agent has called `Wait`. */
  waits = false;
  private readonly oneAtATime = pLimit(1);

  /** The context's signal aborts when the turn is cancelled or over. */
  constructor(
    private readonly calls: Calls,
    private readonly context: AgentContext,
    private readonly session: Session,
    private readonly log: CallLog,
    private readonly turn: { mayCall: boolean; cancel: () => void },
  ) {}

  async permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    // Never an "always": the agent would stop asking, and might save that in its own settings.
    const choose = (kind: acp.PermissionOptionKind): acp.RequestPermissionResponse => {
      const option = options.find((one) => one.kind === kind);
      return option ? { outcome: { outcome: 'selected', optionId: option.optionId } } : CANCELLED;
    };
    const logged = this.log.report({ ...toolCall, status: 'pending' });
    logged.isAsking = true;
    try {
      // A team tool's call is checked when it arrives.
      if (!this.log.isTeamCall(logged.call)) await this.check(logged);
      logged.isAsking = false;
      logged.call.status = 'in_progress';
      return choose('allow_once');
    } catch (error) {
      const result = this.refuse(error, logged.call.describe().label);
      this.log.finish(logged, result);
      return result.outcome === 'denied' ? choose('reject_once') : CANCELLED;
    }
  }

  /** The real text, without masks, since the agent may write it back by itself. */
  async read({ path, line, limit }: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse> {
    let content: string | undefined;
    const tool = standIn('Read', (_, { resolve, workspace, files }) => {
      const file = resolve(path);
      return {
        label: `reading ${path}`,
        accesses: [{ kind: 'read', path: file }],
        isUsersOwn: this.isApproved(file),
        repeatable: true,
        preview: () => ({ verb: 'read', target: displayPath(workspace, file) }),
        async run() {
          const bytes = await files.read(file);
          const decoded = bytes && (await decodeText(bytes, () => files.declaredEncoding(file)));
          if (decoded?.kind === 'binary') throw new Refusal(`${path} is not text.`);
          content = decoded?.text;
          return { text: '' };
        },
      };
    });
    try {
      await (await this.calls.permit(this.context, newCallId(), tool, { file_path: path })).run();
    } catch (error) {
      throw acp.RequestError.internalError(undefined, this.refuse(error, `reading ${path}`).text);
    }
    if (this.session.program.launch.known?.readsMissingAsEmpty) content ??= '';
    if (content === undefined) throw acp.RequestError.resourceNotFound(path);
    const first = Math.max(0, (line ?? 1) - 1);
    return {
      content: content
        .split(/(?<=\n)/)
        .slice(first, limit ? first + limit : undefined)
        .join(''),
    };
  }

  async write({ path, content }: acp.WriteTextFileRequest): Promise<void> {
    // Written here too, the copy could land on top of the agent's next edit.
    if (this.session.program.launch.known?.echoesWrites) return;
    const callId = newCallId();
    let isLogged = false;
    const tool = standIn('Write', (_, tools) => {
      const file = tools.resolve(path);
      const isReported = this.log.open.some(({ call }) => call.writes && call.files.includes(file));
      if ((isLogged = !isReported)) this.log.begin(callId, 'Write', { file_path: displayPath(tools.workspace, file) });
      // What the agent has seen is its own business. A change during the approval is still noticed.
      if (isFile(file)) tools.files.noteSeen(file, readFileSync(file));
      const prepared = prepareChange(accessesToWrite(file, tools), tools, (draft) => draft.write(file, content));
      return { ...prepared, isUsersOwn: this.isApproved(file, true) };
    });
    try {
      this.checkTurn();
      const result = await (await this.calls.permit(this.context, callId, tool, { file_path: path, content })).run();
      if (isLogged) this.log.end(callId, result);
    } catch (error) {
      const result = this.refuse(error, `writing ${path}`);
      if (isLogged) this.log.end(callId, result);
      throw acp.RequestError.internalError(undefined, result.text);
    }
  }

  callTeamTool(name: string, input: unknown, isHeard: () => boolean): Promise<ToolResult> {
    return this.oneAtATime(async () => {
      const { context, log } = this;
      const call = { id: newCallId(), name, arguments: JSON.stringify(input) };
      if (context.signal.aborted) return { text: OUTCOME_TEXTS.stopped, isError: true };
      log.begin(call.id, name, input);
      let result: ToolResult;
      try {
        this.checkTurn();
        if (!teamToolsOf(context).some((tool) => tool.name === name))
          throw new Refusal(`You do not have the tool ${name}.`);
        ({ result } = await this.calls.perform(context, call));
      } catch (error) {
        result = this.resultFor(error);
      }
      log.end(call.id, result);
      // An agent that polls would keep its slot from the team that it waits for.
      if (result.outcome === 'held' || (result.waits && this.waits)) this.turn.cancel();
      this.waits ||= result.waits ?? false;
      if (!isHeard() && !result.outcome)
        this.tell(`The result of your call of ${name}, which timed out: ${result.text}`);
      const text = markQuoted(result.text);
      return { ...result, text: result.waits ? END_TURN : result.ends ? `${text} ${END_TURN}` : text };
    });
  }

  /** Resolves once no call of a team tool is under way. */
  async settled(): Promise<void> {
    await this.oneAtATime(() => undefined);
  }

  private async check(logged: LoggedCall): Promise<void> {
    const { context } = this;
    const { run, id, signal } = context;
    this.checkTurn();
    const { tool, input } = asToolCall(logged.call);
    const checkClaims = standIn(tool.spec.name, async (given, tools) => {
      const prepared = await tool.prepare(given, tools);
      // Before the user is asked about something that could not be done.
      await checkShellWrites(run, id, prepared.accesses ?? [], signal);
      return prepared;
    });
    const { accesses = [], label } = await this.calls.permit(context, logged.id, checkClaims, input);
    await checkShellWrites(run, id, accesses, signal);
    this.checkTurn();
    const written = accesses.flatMap((access) => (access.kind === 'edit' && !access.uncertain ? access.path : []));
    const unsaved = written.find((file) => run.host.editor?.hasUnsavedEdits?.(file));
    if (unsaved) throw new Refusal(`The user has unsaved edits in ${unsaved}. Leave it for now.`);
    logged.approved = logged.call.files;
    this.log.noteWrites(logged, written);
    this.log.showWork(label);
  }

  private checkTurn(): void {
    // In `auto`, what is allowed counts on a sandbox that this process may not be in.
    if (this.session.terms !== termsOf(this.context)) this.turn.cancel();
    this.context.signal.throwIfAborted();
    if (!this.turn.mayCall || recordOf(this.context).pendingEnd)
      throw new Refusal(`Not run: your work is over. ${END_TURN}`);
  }

  /** Whether the file is one of a call that has just been permitted, so that the user is not asked twice. */
  private isApproved(file: string, toWrite = false): boolean {
    return this.log.open.some(({ call, approved }) => approved?.includes(file) && (call.writes || !toWrite));
  }

  private resultFor(error: unknown): ToolResult {
    if (this.context.signal.aborted) {
      const outcome = recordOf(this.context).hasUnreadUserMail ? 'held' : 'stopped';
      return { text: OUTCOME_TEXTS[outcome], isError: true, outcome };
    }
    return {
      text: messageOf(error),
      isError: true,
      outcome: error instanceof CallPrevented ? error.outcome : 'denied',
    };
  }

  /** The protocol has no place for the reason of a refusal, so the agent reads it in its next prompt. */
  private refuse(error: unknown, label: string): ToolResult {
    const result = this.resultFor(error);
    if (result.outcome === 'held') this.turn.cancel();
    if (result.outcome !== 'denied') return result;
    const text = `Refused: ${label}. ${result.text}`;
    this.refusals.push(text);
    if (error instanceof DeniedByUser && error.reason) this.tell(text);
    else sendNotice(this.context.run, this.context.id, text);
    return result;
  }

  private tell(text: string): void {
    this.context.run.ledger.emit({ type: 'mail.sent', agent: this.context.id, mail: fromSwarm(text, true) });
  }
}
