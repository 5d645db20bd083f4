import type { ToolCall } from './conversation';
import type { EndStatus, Mail, RunEvent, ToolResult } from './events';
import type { Receipt } from './receipt';

/** One row of an agent's conversation, as a person reads it. */
export type LogEntry = { at: number } & (
  | { kind: 'mail'; mail: Mail }
  | { kind: 'text'; text: string }
  | { kind: 'tool'; call: ToolCall; result?: ToolResult }
  | { kind: 'note'; text: string }
  /** `text` is left out when it is the answer just above. */
  | { kind: 'end'; status: EndStatus; text?: string; receipt: Receipt }
);

export interface LogChange {
  agent: string;
  index: number;
}

/** Every agent's log, folded from the events. Entries are replaced, never changed in place. */
export class Logs {
  private readonly byAgent = new Map<string, LogEntry[]>();

  of(agent: string): readonly LogEntry[] {
    return this.byAgent.get(agent) ?? [];
  }

  apply(event: RunEvent, parentOf: (agent: string) => string | undefined): LogChange[] {
    const { at } = event;
    switch (event.type) {
      case 'agent.created':
        return [this.add(event.agent, { at, kind: 'mail', mail: event.task })];
      case 'mail.sent':
        return [this.add(event.agent, { at, kind: 'mail', mail: event.mail })];
      case 'agent.note':
        return [this.add(event.agent, { at, kind: 'note', text: event.text })];
      case 'history.compacted':
        return [
          this.add(event.agent, { at, kind: 'note', text: 'Its earlier history was summarised to fit the model.' }),
        ];
      case 'agent.replied': {
        const { text, calls } = event.message;
        const entries = calls.map((call): LogEntry => ({ at, kind: 'tool', call }));
        if (text.trim()) entries.unshift({ at, kind: 'text', text });
        return entries.map((entry) => this.add(event.agent, entry));
      }
      case 'tool.finished':
        return this.finishCall(event.agent, event.callId, event.result);
      case 'agent.ended': {
        const { agent, status, receipt, report } = event;
        const answer = this.of(agent).findLast((entry) => entry.kind === 'text');
        const text = answer?.text === event.text ? undefined : event.text;
        const own = this.add(agent, { at, kind: 'end', status, text, receipt });
        const parent = parentOf(agent);
        return report && parent ? [own, this.add(parent, { at, kind: 'mail', mail: report })] : [own];
      }
      default:
        return [];
    }
  }

  private add(agent: string, entry: LogEntry): LogChange {
    const entries = this.byAgent.get(agent) ?? [];
    this.byAgent.set(agent, entries);
    return { agent, index: entries.push(entry) - 1 };
  }

  private finishCall(agent: string, callId: string, result: ToolResult): LogChange[] {
    const entries = this.byAgent.get(agent) ?? [];
    const index = entries.findLastIndex((entry) => entry.kind === 'tool' && entry.call.id === callId);
    const entry = entries[index];
    if (entry?.kind !== 'tool') return [];
    entries[index] = { ...entry, result };
    return [{ agent, index }];
  }
}
