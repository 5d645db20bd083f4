import type { Changes, Run } from '../../engine';
import type { RunEvent, StreamEvent } from '../../protocol/events';
import type { LogEntry } from '../../protocol/log';
import type { AgentState } from '../../protocol/state';
import {
  LOG_PAGE,
  type Handlers,
  type LogUpdate,
  type RunChanges,
  type RunRequests,
  type ToSidebar,
} from '../../protocol/views/sidebar';

const BATCH_MS = 50;

type Part = Exclude<keyof RunChanges, 'agents'>;

/** Shows one run in the sidebar: a snapshot, then batches of what changed, with the log of one agent only. */
export class RunFeed {
  readonly requests: Handlers<keyof RunRequests> = {
    follow: ({ agent }) => this.follow(agent),
    earlier: ({ agent, before }) => ({ agent, entries: this.page(agent, before) }),
    listChanges: ({ agent, subtree }) => this.run.changes(agent, subtree),
    checkpoint: () => this.run.checkpoint(),
    command: (command) => this.run.send(command),
  };

  private readonly unsubscribe: () => void;
  /** Every reply that is being written, so that an agent selected in mid-reply shows it from its start. */
  private readonly streams = new Map<string, string>();
  private followed?: string;
  private timer?: NodeJS.Timeout;
  private unsent = nothingUnsent();
  private sentSummary?: RunChanges['summary'];

  constructor(
    private readonly run: Run,
    private readonly post: (message: ToSidebar) => void,
    { demo = false } = {},
  ) {
    this.unsubscribe = run.subscribe((event, changes) => this.onEvent(event, changes));
    this.sentSummary = run.state.summary;
    const agents = [...run.state.agents.values()];
    const lists = { prompts: this.prompts(), processes: this.processes(), definitions: this.definitions() };
    post({ type: 'snapshot', run: { summary: run.state.summary, agents, ...lists }, demo });
  }

  dispose(): void {
    this.unsubscribe();
    clearTimeout(this.timer);
  }

  private follow(agent: string): void {
    // What is unsent may name agents that the page refers to.
    if (this.timer) this.flush();
    this.followed = agent;
    const entries = this.page(agent, this.run.logs.of(agent).length);
    const streamed = { text: this.streams.get(agent) ?? '', restart: true };
    this.post({ type: 'conversation', log: { agent, entries, streamed } });
  }

  private page(agent: string, before: number): LogUpdate['entries'] {
    const first = Math.max(0, before - LOG_PAGE);
    const entries = this.run.logs.of(agent).slice(first, before);
    return entries.map((entry, offset) => [first + offset, withoutImages(entry)]);
  }

  private onEvent(event: RunEvent | StreamEvent, { agents, log }: Changes): void {
    if (event.type === 'text.streamed') {
      this.stream(event.agent, event.text, event.restart ?? false);
      if (event.agent !== this.followed) return;
    } else if (event.type === 'agent.replied' || event.type === 'agent.ended') this.stream(event.agent, '', true);
    else if (event.type.startsWith('prompt.')) this.unsent.parts.add('prompts');
    else if (event.type.startsWith('process.')) this.unsent.parts.add('processes');
    else if (event.type === 'definition.created') this.unsent.parts.add('definitions');

    for (const agent of agents) this.unsent.agents.add(agent);
    for (const { agent, index } of log) if (agent === this.followed) this.unsent.entries.add(index);
    this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  private stream(agent: string, text: string, restart: boolean): void {
    this.streams.set(agent, restart ? text : (this.streams.get(agent) ?? '') + text);
    if (agent !== this.followed) return;
    const { streamed = { text: '', restart: false } } = this.unsent;
    this.unsent.streamed = restart ? { text, restart } : { ...streamed, text: streamed.text + text };
  }

  private flush(): void {
    const { agents, parts, entries, streamed } = this.unsent;
    const { summary } = this.run.state;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.unsent = nothingUnsent();

    const run: RunChanges = {
      summary: summary === this.sentSummary ? undefined : summary,
      agents: [...agents],
      prompts: parts.has('prompts') ? this.prompts() : undefined,
      processes: parts.has('processes') ? this.processes() : undefined,
      definitions: parts.has('definitions') ? this.definitions() : undefined,
    };
    this.sentSummary = summary;
    const log = entries.size > 0 || streamed ? this.logUpdate(entries, streamed) : undefined;
    if (log || run.summary || agents.size > 0 || parts.size > 0) this.post({ type: 'changes', run, log });
  }

  private logUpdate(indexes: Set<number>, streamed: LogUpdate['streamed']): LogUpdate | undefined {
    const agent = this.followed;
    if (agent === undefined) return undefined;
    const log = this.run.logs.of(agent);
    const entries = [...indexes].flatMap((index): LogUpdate['entries'] =>
      log[index] ? [[index, withoutImages(log[index])]] : [],
    );
    return { agent, entries, streamed };
  }

  private prompts() {
    return [...this.run.state.prompts.values()];
  }

  private processes() {
    return [...this.run.state.processes.values()];
  }

  private definitions() {
    return [...this.run.state.definitions.values()].map(({ name, description }) => ({ name, description }));
  }
}

function nothingUnsent() {
  return {
    agents: new Set<AgentState>(),
    parts: new Set<Part>(),
    entries: new Set<number>(),
    streamed: undefined as LogUpdate['streamed'],
  };
}

/** A log entry without its images' bytes. The sidebar opens an image's file instead. */
function withoutImages(entry: LogEntry): LogEntry {
  if (entry.kind !== 'tool' || !entry.result?.images) return entry;
  return { ...entry, result: { ...entry.result, images: undefined } };
}
