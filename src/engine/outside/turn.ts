import { setImmediate as nextTick } from 'node:timers/promises';
import type * as acp from '@agentclientprotocol/sdk';
import type { ModelReply } from '../../models/models';
import { isOutside } from '../../models/outside-agents';
import { capMessage } from '../../protocol/caps';
import type { ToolSpec } from '../../protocol/conversation';
import { Refusal } from '../../protocol/errors';
import type { RunEvent, StreamEvent } from '../../protocol/events';
import { agentOf, ROOT } from '../../protocol/state';
import type { Calls } from '../calls/calls';
import { listFiles } from '../changes/changes';
import { boundBy } from '../changes/claims';
import type { AgentRecord } from '../core/agent-record';
import { recordOf, showActivity, type AgentContext } from '../core/context';
import { afterAnswer, deliverMail, fromSwarm } from '../mail/mail';
import { ModelChanged } from '../turns/model-switch';
import { CallLog } from './call-log';
import { TurnCost } from './cost';
import { isCancelNotice } from './dialects';
import { canReload } from './open-session';
import { promptFor } from './prompt';
import { Requests } from './requests';
import { termsOf, type Session, type Sessions } from './sessions';

/** How long a message waits for a running call, which a cancel would cut off. */
const STEERING_WAIT_MS = 10_000;
/** How long an agent may take to act on a cancel before its process is ended. */
const CANCEL_MS = 10_000;
const GO_ON = 'Your turn was cut short. Go on with your task, or give your final report.';

/** By agent, the refusals after which it has been sent back to work. Once for each is enough. */
const knownRefusals = new WeakMap<AgentRecord, Set<string>>();
/** The agents whose log already says that they have no team tools. */
const toldOfTeam = new WeakSet<AgentRecord>();

/** A turn of an outside agent: one prompt, in which it makes as many calls as it likes. */
export async function takeOutsideTurn(
  calls: Calls,
  sessions: Sessions,
  context: AgentContext,
  tools: readonly ToolSpec[],
): Promise<ModelReply> {
  const { run, id } = context;
  await untilRunMaySpend(context);
  const session = await sessions.take(context);
  const record = recordOf(context);
  const firstChange = run.engineState.work.changes.size;
  try {
    await untilRunMaySpend(context);
    // The wait for a slot and the start can be long.
    if (session.terms !== termsOf(context)) throw new ModelChanged();
    deliverMail(run, id);
    const reply = await new Turn(calls, context, session, tools.length > 0).take();
    const isDue = afterAnswer(run, id) === 'continue' && !run.state.summary.pause;
    const mayGoOn = !record.pendingEnd && !session.program.hasFailed && session.terms === termsOf(context);
    // An agent that can reload its session needs no process while it waits.
    if (mayGoOn && (isDue || !canReload(session.program))) await sessions.keep(context, session, isDue);
    else await sessions.finish(session);
    context.signal.throwIfAborted();
    return reply;
  } catch (error) {
    await session.end();
    throw error;
  } finally {
    noteStrayChanges(context, firstChange);
  }
}

async function untilRunMaySpend(context: AgentContext): Promise<void> {
  const { run, id, signal } = context;
  while (pauseAtCap(context)) {
    showActivity(context, { kind: 'delayed', reason: 'paused' });
    await run.ledger.unpaused(signal);
  }
  if (!isOutside(agentOf(run.state, id).model)) throw new ModelChanged();
}

/** Returns whether the run is paused, for any cause. */
function pauseAtCap({ run: { state, ledger } }: AgentContext): boolean {
  const message = capMessage(state.summary.caps, agentOf(state, ROOT).subtreeUsage);
  if (message) ledger.pause({ cause: 'cap', message });
  return state.summary.pause !== undefined;
}

/** Tells the user of what the agent wrote outside its `files`, which it can do by not asking. */
function noteStrayChanges({ run, id }: AgentContext, firstChange: number): void {
  const stray = [...run.engineState.work.changes]
    .filter(
      ([index, { agent, sharedWith, path }]) =>
        index >= firstChange && agent === id && !sharedWith && boundBy(run, id, path),
    )
    .map(([, { path }]) => path);
  if (stray.length === 0) return;
  const shown = listFiles(agentOf(run.state, id).workspace, [...new Set(stray)]);
  run.ledger.emit({
    type: 'agent.note',
    agent: id,
    text: `It changed ${shown}, outside the files that it was given. Undo takes that back.`,
  });
}

class Turn {
  private readonly log: CallLog;
  private readonly cost: TurnCost;
  private readonly requests: Requests;
  /** Aborts the agent's open requests. */
  private readonly over = new AbortController();
  /** Something has come up that the agent can only be told in a new prompt. */
  private isOvertaken = false;
  private isCancelled = false;
  private ignoredCancel = false;
  private timer?: NodeJS.Timeout;

  constructor(
    calls: Calls,
    private readonly context: AgentContext,
    private readonly session: Session,
    mayCall: boolean,
  ) {
    const during = { ...context, signal: AbortSignal.any([context.signal, this.over.signal]) };
    this.log = new CallLog(context, session);
    this.cost = new TurnCost(context, session.id);
    this.requests = new Requests(calls, during, session, this.log, { mayCall, cancel: () => this.cancel() });
  }

  async take(): Promise<ModelReply> {
    const { context, session, log, requests } = this;
    const { run, id, signal } = context;
    const prompt = promptFor(context, session);
    const promptText = prompt.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const { outside } = recordOf(context);
    const isSame = outside?.session === session.id;
    if (outside && !isSame) {
      const text = 'Its session could not be reloaded, so it goes on in a new one, from a summary.';
      run.ledger.emit({ type: 'agent.note', agent: id, text });
    }
    run.ledger.emit({
      type: 'outside.session',
      agent: id,
      session: session.id,
      cost: isSame ? outside.cost : undefined,
    });
    this.cost.begin(promptText);
    run.ledger.flush();
    showActivity(context, { kind: 'model' });

    let stopReason: acp.StopReason;
    try {
      stopReason = await this.prompt(prompt);
    } catch (error) {
      if (signal.aborted) session.program.cancel(session.id);
      if (log.text.trim()) run.ledger.emit({ type: 'reply.aborted', agent: id, text: log.text.toWellFormed() });
      run.ledger.emit({ type: 'agent.spent', agent: id, usage: this.cost.usage(promptText, log.text) });
      throw error;
    }

    this.noteMissingTeam();
    const text = this.replyAfter(stopReason).toWellFormed();
    const reply = {
      message: { role: 'assistant' as const, text, calls: [] },
      usage: this.cost.usage(promptText, text),
    };
    run.ledger.emit({ type: 'agent.replied', agent: id, ...reply });
    if (stopReason === 'refusal') throw new Refusal(`${session.program.launch.model} refused the task. ${text}`.trim());
    // Codex ends its turn so at a refusal.
    if (stopReason === 'cancelled' && !this.isCancelled && requests.refusals.length === 0)
      throw new Refusal(`${session.program.launch.model} cancelled its own turn. ${text}`.trim());
    const isCutShort = this.isCancelled
      ? stopReason === 'cancelled' || !text.trim()
      : (stopReason === 'cancelled' || !text.trim()) && this.hasNewRefusal();
    const goesOn = (isCutShort && !requests.waits) || stopReason === 'max_turn_requests';
    if (goesOn && !recordOf(context).inbox.some(({ urgent }) => urgent))
      run.ledger.emit({ type: 'mail.sent', agent: id, mail: fromSwarm(GO_ON, true) });
    return { ...reply, truncated: stopReason === 'max_tokens' };
  }

  private async prompt(prompt: acp.ContentBlock[]): Promise<acp.StopReason> {
    const { context, session, requests } = this;
    const { program, team } = session;
    program.client = {
      update: (update) => this.onUpdate(update),
      permit: (request) => requests.permit(request),
      read: (request) => requests.read(request),
      write: (request) => requests.write(request),
    };
    team.call = (...call) => program.whileServing(() => requests.callTeamTool(...call));
    const unsubscribe = context.run.ledger.subscribe((event) => this.onEvent(event));
    try {
      const answer = await program.request('session/prompt', { sessionId: session.id, prompt }, context.signal);
      // The last updates may still be on their way to the handler.
      await nextTick();
      return answer?.stopReason ?? 'end_turn';
    } catch (error) {
      // Some agents answer a cancel with an error.
      if (context.signal.aborted || !this.isCancelled || (program.hasFailed && !this.ignoredCancel)) throw error;
      return 'cancelled';
    } finally {
      unsubscribe();
      program.client = team.call = undefined;
      this.over.abort();
      clearTimeout(this.timer);
      await requests.settled();
      await nextTick();
      this.log.finishAll(context.signal.aborted ? 'stopped' : 'interrupted');
    }
  }

  private onUpdate(update: acp.SessionUpdate): void {
    const { log, context } = this;
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      if (!isCancelNotice(update.content.text)) log.say(update.content.text);
    } else if (update.sessionUpdate === 'plan') log.plan(update.entries);
    else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      log.report(update);
      if (this.isOvertaken && !this.isBusy) this.cancel();
    } else if (update.sessionUpdate === 'usage_update') {
      this.cost.report(update);
      // At the end of a turn the work is done, and a pause would only hold back its report.
      if (capMessage(context.run.state.summary.caps, agentOf(context.run.state, ROOT).subtreeUsage)) this.cancel();
    }
  }

  private onEvent(event: RunEvent | StreamEvent): void {
    const { context, session } = this;
    const isUrgent = event.type === 'mail.sent' && event.agent === context.id && event.mail.urgent;
    const changesTerms = event.type === 'run.configured' || event.type === 'plan.approved';
    // After this tick, so that a refusal is answered before the cancel.
    if (isUrgent || event.type === 'run.paused') setImmediate(() => this.overtake());
    else if (changesTerms && session.terms !== termsOf(context)) setImmediate(() => this.cancel());
  }

  private get isBusy(): boolean {
    return this.log.open.some(({ call, isAsking }) => call.status === 'in_progress' && !isAsking);
  }

  /** The protocol cannot steer a turn, so it is cancelled between two calls. */
  private overtake(): void {
    if (this.isOvertaken || this.over.signal.aborted) return;
    this.isOvertaken = true;
    if (this.isBusy) this.timer = setTimeout(() => this.cancel(), STEERING_WAIT_MS);
    else this.cancel();
  }

  private cancel(): void {
    if (this.over.signal.aborted) return;
    const { program, id } = this.session;
    this.isCancelled = true;
    program.cancel(id);
    this.over.abort();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.ignoredCancel = true;
      program.fail('did not obey a cancel.');
    }, CANCEL_MS);
  }

  private noteMissingTeam(): void {
    const { context, session } = this;
    const advice = session.program.launch.known?.withoutTeam;
    if (!advice || !session.team.isUnused || toldOfTeam.has(recordOf(context))) return;
    toldOfTeam.add(recordOf(context));
    const text = `It has no team tools, so it cannot message or delegate. ${advice}`;
    context.run.ledger.emit({ type: 'agent.note', agent: context.id, text });
  }

  /** The turn's last words. An agent may also give its report, and then make a last call. */
  private replyAfter(stopReason: acp.StopReason): string {
    const { log, requests } = this;
    const { pendingEnd } = recordOf(this.context);
    if (log.text.trim()) return log.text;
    if (pendingEnd) return pendingEnd.text;
    const isFinal = stopReason === 'end_turn' && !this.isCancelled && !requests.waits && requests.refusals.length === 0;
    return isFinal ? log.earlierText : '';
  }

  /** Some agents end their turn at a refusal, without a word. */
  private hasNewRefusal(): boolean {
    const record = recordOf(this.context);
    const known = knownRefusals.get(record) ?? new Set<string>();
    knownRefusals.set(record, new Set([...known, ...this.requests.refusals]));
    return this.requests.refusals.some((refusal) => !known.has(refusal));
  }
}
