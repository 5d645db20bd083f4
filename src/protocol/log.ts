import { CHECK_CALL } from './checks/check';
import type { ToolCall } from './conversation';
import type { CallOutcome, EndStatus, Mail, RunEvent, ToolResult } from './events';
import type { Receipt } from './receipt';
import { describeHookRun, type HookOutcome } from './tools/hooks';
import { OUTCOME_TEXTS, withOutcome } from './tools/outcome';

/**
 * One row of an agent's conversation, as a person reads it. A message from the user or the parent is `queued`, at the
 * log's end, until the agent reads it. An `aborted` reply was still streaming when its agent was stopped or the run closed.
 */
export type LogEntry = { at: number } & (
  | { kind: 'mail'; mail: Mail; queued?: boolean }
  | { kind: 'text'; text: string; aborted?: boolean }
  | { kind: 'tool'; call: ToolCall; result?: ToolResult }
  /** `hook` is set on the note of a hook's run. */
  | { kind: 'note'; text: string; hook?: HookOutcome }
  /** `text` is left out when it is the answer just above. */
  | { kind: 'end'; status: EndStatus; text?: string; receipt: Receipt }
);

export interface LogChange {
  agent: string;
  index: number;
}

const INTERRUPTED: ToolResult = { text: OUTCOME_TEXTS.interrupted, isError: true, outcome: 'interrupted' };
const cutOff = (outcome: CallOutcome): ToolResult => ({ text: 'The check did not finish.', isError: true, outcome });

/** Every agent's log, folded from the events. Entries are replaced, never changed in place. */
export class Logs {
  private readonly byAgent = new Map<string, LogEntry[]>();
  /** By agent, the id of the call that stands for its running check. */
  private readonly openChecks = new Map<string, string>();
  /** The agent of each call of an outside agent's that has no result yet, by the call's id. */
  private readonly openOutside = new Map<string, string>();

  of(agent: string): readonly LogEntry[] {
    return this.byAgent.get(agent) ?? [];
  }

  apply(event: RunEvent, parentOf: (agent: string) => string | undefined): LogChange[] {
    const { at } = event;
    switch (event.type) {
      case 'agent.created':
        return this.add(event.agent, { at, kind: 'mail', mail: event.task });
      case 'mail.sent': {
        const { agent, mail } = event;
        if (mail.from !== 'user' && mail.from !== parentOf(agent)) return this.add(agent, { at, kind: 'mail', mail });
        return [{ agent, index: this.entriesOf(agent).push({ at, kind: 'mail', mail, queued: true }) - 1 }];
      }
      case 'mail.delivered':
        return this.markRead(event.agent, at);
      case 'reply.aborted':
        return this.add(event.agent, { at, kind: 'text', text: event.text, aborted: true });
      case 'agent.note':
        return this.add(event.agent, { at, kind: 'note', text: event.text });
      case 'hook.ran':
        return this.add(event.agent, { at, kind: 'note', text: describeHookRun(event), hook: event.outcome });
      case 'history.compacted':
        return this.add(event.agent, {
          at,
          kind: 'note',
          text: 'Its earlier history was summarised to fit the model.',
        });
      case 'agent.replied': {
        const { text, calls } = event.message;
        const entries = calls.map((call): LogEntry => ({ at, kind: 'tool', call }));
        if (text.trim()) entries.unshift({ at, kind: 'text', text });
        return this.add(event.agent, ...entries);
      }
      case 'tool.finished':
        return this.finishCall(event.agent, event.callId, withOutcome(event.result));
      case 'outside.said':
        return this.add(event.agent, { at, kind: 'text', text: event.text });
      case 'outside.called': {
        const { agent, call } = event;
        if (this.openOutside.has(call.id)) return this.amendCall(agent, call.id, { call });
        this.openOutside.set(call.id, agent);
        return this.add(agent, { at, kind: 'tool', call });
      }
      case 'outside.finished':
        return this.finishCall(event.agent, event.callId, event.result);
      case 'check.started': {
        const { agent, command } = event;
        const call = { id: `check-${this.of(agent).length}`, name: CHECK_CALL, arguments: JSON.stringify({ command }) };
        const earlier = this.finishCheck(agent, cutOff('interrupted'));
        this.openChecks.set(agent, call.id);
        return [...earlier, ...this.add(agent, { at, kind: 'tool', call })];
      }
      case 'check.finished':
        return this.finishCheck(event.agent, event.result);
      case 'run.reopened':
        return [
          ...[...this.openChecks.keys()].flatMap((agent) => this.finishCheck(agent, cutOff('interrupted'))),
          ...[...this.openOutside].flatMap(([callId, agent]) => this.finishCall(agent, callId, INTERRUPTED)),
        ];
      case 'agent.ended': {
        const { agent, status, receipt, report } = event;
        const answer = this.of(agent).findLast((entry) => entry.kind === 'text');
        const text = answer?.text === event.text ? undefined : event.text;
        const own = [
          ...this.finishCheck(agent, cutOff('stopped')),
          ...this.add(agent, { at, kind: 'end', status, text, receipt }),
        ];
        const parent = parentOf(agent);
        return report && parent ? [...own, ...this.add(parent, { at, kind: 'mail', mail: report })] : own;
      }
      default:
        return [];
    }
  }

  /** Replaces an agent's latest receipt, in its own log and in its parent's. */
  reviseReceipt(agent: string, parent: string | undefined, revise: (receipt: Receipt) => Receipt): LogChange[] {
    const replaceLast = (owner: string, replace: (entry: LogEntry) => LogEntry | undefined): LogChange[] => {
      const entries = this.byAgent.get(owner) ?? [];
      for (let index = entries.length - 1; index >= 0; index--) {
        const entry = entries[index];
        const revised = entry && replace(entry);
        if (!revised) continue;
        entries[index] = revised;
        return [{ agent: owner, index }];
      }
      return [];
    };
    const ending = (entry: LogEntry) =>
      entry.kind === 'end' ? { ...entry, receipt: revise(entry.receipt) } : undefined;
    const report = (entry: LogEntry) =>
      entry.kind === 'mail' && entry.mail.from === agent && entry.mail.receipt
        ? { ...entry, mail: { ...entry.mail, receipt: revise(entry.mail.receipt) } }
        : undefined;
    return [...replaceLast(agent, ending), ...(parent ? replaceLast(parent, report) : [])];
  }

  private entriesOf(agent: string): LogEntry[] {
    const entries = this.byAgent.get(agent) ?? [];
    this.byAgent.set(agent, entries);
    return entries;
  }

  /** Adds entries above the queued messages, which move down. */
  private add(agent: string, ...added: LogEntry[]): LogChange[] {
    return this.replaceQueued(agent, (queued) => [...added, ...queued]);
  }

  /** A delivery takes the whole inbox. */
  private markRead(agent: string, at: number): LogChange[] {
    return this.replaceQueued(agent, (queued) => queued.map((entry) => ({ ...entry, at, queued: undefined })));
  }

  private replaceQueued(agent: string, replace: (queued: LogEntry[]) => LogEntry[]): LogChange[] {
    const entries = this.entriesOf(agent);
    const first = entries.findLastIndex((entry) => entry.kind !== 'mail' || !entry.queued) + 1;
    return replace(entries.splice(first)).map((entry) => ({ agent, index: entries.push(entry) - 1 }));
  }

  private finishCheck(agent: string, result: ToolResult): LogChange[] {
    const callId = this.openChecks.get(agent);
    this.openChecks.delete(agent);
    return callId ? this.finishCall(agent, callId, result) : [];
  }

  private finishCall(agent: string, callId: string, result: ToolResult): LogChange[] {
    this.openOutside.delete(callId);
    return this.amendCall(agent, callId, { result });
  }

  private amendCall(agent: string, callId: string, news: { call: ToolCall } | { result: ToolResult }): LogChange[] {
    const entries = this.byAgent.get(agent) ?? [];
    const index = entries.findLastIndex((entry) => entry.kind === 'tool' && entry.call.id === callId);
    const entry = entries[index];
    if (entry?.kind !== 'tool') return [];
    entries[index] = Object.assign({}, entry, news);
    return [{ agent, index }];
  }
}
