import type { Changes, Run } from '../../engine';
import type { RunEvent, StreamEvent } from '../../protocol/events';
import type { LogEntry } from '../../protocol/log';
import { ROOT, type AgentState } from '../../protocol/state';
import {
  LOG_PAGE,
  type Handlers,
  type LogUpdate,
  type Params,
  type Result,
  type RunChanges,
  type RunRequests,
  type SentEntry,
  type ToSidebar,
} from '../../protocol/views/sidebar';
import { sendCommand } from '../runs/send';
import { searchLog } from './log-search';

const BATCH_MS = 50;
/** For the routine of agents whose log is not shown. A page goes through the whole tree for each batch. */
const SLOW_BATCH_MS = 250;
const PREVIEW_ENTRIES = 30;
/** The most characters of a result or a diff that travel before it is unfolded. */
const LONGEST_SENT = 2000;
/** The events of every turn, which change nothing that a page shows of other agents than its own. */
const ROUTINE = new Set<(RunEvent | StreamEvent)['type']>([
  'agent.activity',
  'agent.replied',
  'agent.spent',
  'file.seen',
  'tool.started',
  'tool.finished',
]);

export type FedRun = Pick<Run, 'id' | 'state' | 'logs' | 'subscribe' | 'send' | 'changes' | 'checkpoint'>;

type Part = Exclude<keyof RunChanges, 'agents'>;

/** Shows one run in a page: a snapshot, then batches of what changed, with the log of one agent only. */
export class RunFeed {
  readonly requests: Handlers<keyof RunRequests> = {
    follow: ({ agent }) => this.follow(agent),
    earlier: ({ agent, before }) => ({ agent, entries: this.page(agent, before) }),
    previews: ({ agents }) => agents.map((agent) => ({ agent, entries: this.page(agent, undefined, PREVIEW_ENTRIES) })),
    wholeEntry: ({ agent, index }) => ({ agent, entries: this.entries(agent, [index], withoutImages) }),
    resultImages: ({ agent, callId }) => {
      const entry = this.run.logs.of(agent).findLast((one) => one.kind === 'tool' && one.call.id === callId);
      return (entry?.kind === 'tool' && entry.result?.images) || [];
    },
    searchLog: (search) => this.search(search),
    listChanges: ({ agent, subtree }) => this.run.changes(agent, subtree),
    checkpoint: () => this.run.checkpoint(),
    command: (command) => sendCommand(this.run, command),
  };

  private readonly unsubscribe: () => void;
  private readonly streams: ReadonlyMap<string, string>;
  /** The one agent that the page shows, when it has no tree. */
  private readonly only?: string;
  private followed?: string;
  private timer?: NodeJS.Timeout;
  private slowTimer?: NodeJS.Timeout;
  private unsent = nothingUnsent();
  private sentSummary?: RunChanges['summary'];

  constructor(
    private readonly run: FedRun,
    private readonly post: (message: ToSidebar) => void,
    { demo = false, only }: { demo?: boolean; only?: string } = {},
  ) {
    this.only = only;
    this.streams = streamsOf(run);
    this.unsubscribe = run.subscribe((event, changes) => this.onEvent(event, changes));
    this.sentSummary = run.state.summary;
    const agents = [...run.state.agents.values()];
    const lists = { prompts: this.prompts(), processes: this.processes(), definitions: this.definitions() };
    post({ type: 'snapshot', run: { summary: run.state.summary, agents, ...lists }, demo });
  }

  dispose(): void {
    this.unsubscribe();
    this.clearTimers();
  }

  private follow(agent: string): void {
    // What is unsent may name agents that the page refers to.
    this.flush();
    this.followed = agent;
    const entries = this.page(agent);
    const streamed = { text: this.streams.get(agent) ?? '', restart: true };
    this.post({ type: 'conversation', log: { agent, entries, streamed } });
  }

  private search({ agent, query, withPage }: Params<'searchLog'>): Result<'searchLog'> {
    const matches = searchLog(this.run.logs.of(agent), query);
    const latest = withPage ? matches.at(-1) : undefined;
    return { matches, page: { agent, entries: latest === undefined ? [] : this.page(agent, latest + LOG_PAGE / 2) } };
  }

  private page(agent: string, before = this.run.logs.of(agent).length, length = LOG_PAGE): LogUpdate['entries'] {
    const indexes = Array.from({ length }, (_, offset) => before - length + offset);
    return this.entries(agent, indexes);
  }

  private entries(agent: string, indexes: number[], trim = abridged): LogUpdate['entries'] {
    const log = this.run.logs.of(agent);
    return indexes.flatMap((index): LogUpdate['entries'] => (log[index] ? [[index, trim(log[index])]] : []));
  }

  private onEvent(event: RunEvent | StreamEvent, { agents, log }: Changes): void {
    if (event.type === 'text.streamed') {
      this.stream(event.agent, event.text, event.restart ?? false);
      if (event.agent !== this.followed) return;
    } else if (
      event.type === 'agent.replied' ||
      event.type === 'outside.said' ||
      event.type === 'reply.aborted' ||
      event.type === 'agent.ended'
    )
      this.stream(event.agent, '', true);
    else if (event.type.startsWith('prompt.')) this.unsent.parts.add('prompts');
    else if (event.type.startsWith('process.')) this.unsent.parts.add('processes');
    else if (event.type === 'definition.created') this.unsent.parts.add('definitions');

    const isWanted = ({ id }: AgentState) => !this.only || id === this.only || id === ROOT || !ROUTINE.has(event.type);
    for (const agent of agents) if (isWanted(agent)) this.unsent.agents.add(agent);
    for (const { agent, index } of log) if (agent === this.followed) this.unsent.entries.add(index);
    const canWait = ROUTINE.has(event.type) && 'agent' in event && event.agent !== this.followed;
    if (canWait) this.slowTimer ??= setTimeout(() => this.flush(), SLOW_BATCH_MS);
    else this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  private clearTimers(): void {
    clearTimeout(this.timer);
    clearTimeout(this.slowTimer);
    this.timer = this.slowTimer = undefined;
  }

  private stream(agent: string, text: string, restart: boolean): void {
    if (agent !== this.followed) return;
    const { streamed = { text: '', restart: false } } = this.unsent;
    this.unsent.streamed = restart ? { text, restart } : { ...streamed, text: streamed.text + text };
  }

  /** Sends what has changed now, without waiting for the batch to fill. */
  flush(): void {
    const { agents, parts, entries, streamed } = this.unsent;
    const { summary } = this.run.state;
    this.clearTimers();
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
    return agent === undefined ? undefined : { agent, entries: this.entries(agent, [...indexes]), streamed };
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

const streamsByRun = new WeakMap<FedRun, Map<string, string>>();

/** Every reply that is being written, so that a page that comes to an agent in mid-reply shows it from its start. */
function streamsOf(run: FedRun): Map<string, string> {
  const known = streamsByRun.get(run);
  if (known) return known;
  const streams = new Map<string, string>();
  streamsByRun.set(run, streams);
  run.subscribe((event) => {
    if (event.type === 'agent.replied' || event.type === 'outside.said' || event.type === 'agent.ended')
      streams.delete(event.agent);
    if (event.type !== 'text.streamed') return;
    streams.set(event.agent, (event.restart ? '' : (streams.get(event.agent) ?? '')) + event.text);
  });
  return streams;
}

function nothingUnsent() {
  return {
    agents: new Set<AgentState>(),
    parts: new Set<Part>(),
    entries: new Set<number>(),
    streamed: undefined as LogUpdate['streamed'],
  };
}

/** A page of whole results, such as a hundred files that were read, would take megabytes. */
function abridged(whole: LogEntry): SentEntry {
  const entry = withoutImages(whole);
  if (entry.kind !== 'tool' || !entry.result) return entry;
  const { text, change } = entry.result;
  if (Math.max(text.length, change?.diff.length ?? 0) <= LONGEST_SENT) return entry;
  const cut = {
    text: text.slice(0, LONGEST_SENT),
    change: change && { ...change, diff: change.diff.slice(0, LONGEST_SENT) },
  };
  return { ...entry, result: { ...entry.result, ...cut }, isAbridged: true };
}

/** A log entry without the content of its images and attachments. The sidebar fetches or opens those by itself. */
function withoutImages(entry: LogEntry): SentEntry {
  if (entry.kind === 'mail' && entry.mail.attached) return { ...entry, mail: { ...entry.mail, attached: undefined } };
  if (entry.kind !== 'tool' || !entry.result?.images) return entry;
  return { ...entry, result: { ...entry.result, images: undefined }, hasImages: true };
}
