import type { Message, ToolCall } from '../../protocol/conversation';
import type { Ending, Mail, Profile, RepositoryStatus, RunEvent, ToolResult } from '../../protocol/events';
import type { Prompt } from '../../protocol/prompts';
import type { Receipt } from '../../protocol/receipt';
import type { Rule } from '../../protocol/rules';
import { agentOf, subtreeOf, type RunState } from '../../protocol/state';
import { PartlySeen } from './partly-seen';
import { markQuoted, oneLine, withoutMarks } from './quoting';
import { Repeats } from './repeats';
import { messageTokens } from './token-estimate';
import { Verbatim } from './verbatim';
import { WorkRecord } from './work-record';

const LONGEST_TARGET = 200;

/** What the engine keeps for one agent, beyond what the tree shows. */
export class AgentRecord {
  history: Message[] = [];
  inbox: Mail[];
  /** Since it last ended. */
  turns = 0;
  /** The text of each of its replies since it last ended. */
  said: string[] = [];
  /** What its parent got when it last ended. */
  report?: Mail;
  /** The siblings that were to start after it. */
  readonly followers: string[] = [];
  /** The user's messages to it, after its task. */
  readonly fromUser: string[] = [];
  readonly verbatim = new Verbatim();
  /** The calls of its latest reply that have no result yet. */
  openCalls: ToolCall[] = [];
  /** The open call that may already have had its effect. */
  startedCall?: string;
  /** Its latest reply asked to wait, and it has read nothing since. */
  waits = false;
  /** How it will end once it has no open calls. */
  pendingEnd?: Ending;
  /** It is blocked, and an agent above it has ended without answering, so its files are free. */
  abandoned = false;
  readonly repeats = new Repeats();
  readonly granted: Rule[] = [];
  /** The newest child that was renamed, by the name that was asked for it, in lower case. */
  readonly namesakes = new Map<string, string>();
  /** The names that a new child cannot have, in lower case, each with the first number to try after it. */
  readonly childNames = new Map([
    ['parent', 2],
    ['user', 2],
  ]);
  /** The content that it last read or wrote, by path. */
  readonly seen = new Map<string, string>();
  readonly instructionsGiven = new Set<string>();
  readonly commands: (Receipt['commands'][number] & { order: number })[] = [];
  /** The provider's count for the first `messages` of the history, with the prompt and tools. */
  measured?: { tokens: number; messages: number };

  constructor(
    public profile: Profile,
    task: Mail,
    readonly notify: boolean,
  ) {
    this.inbox = [task];
  }
}

/** The engine's own fold over the events. */
export class EngineState {
  readonly profiles = new Map<string, Profile>();
  readonly granted: Rule[] = [];
  /** Of the skills that anyone in the run has loaded, so that a parent can point a child to their files. */
  readonly skillFolders = new Set<string>();
  survey?: { repository?: RepositoryStatus };
  readonly work = new WorkRecord();
  readonly partlySeen = new PartlySeen();
  /** Each written file's writers that have not ended since, by path. */
  readonly holders = new Map<string, Set<string>>();
  private readonly held = new Map<string, Set<string>>();
  private readonly agents = new Map<string, AgentRecord>();
  private readonly openPrompts = new Map<string, Prompt>();
  private commandCount = 0;

  of(id: string): AgentRecord {
    const record = this.agents.get(id);
    if (!record) throw new Error(`There is no agent ${id} in this run.`);
    return record;
  }

  apply(event: RunEvent, state: RunState): void {
    this.work.apply(event);
    this.partlySeen.apply(event);
    for (const folder of skillFoldersIn(event)) if (folder) this.skillFolders.add(folder);
    switch (event.type) {
      case 'run.surveyed':
        this.survey = event;
        break;
      case 'profile.created':
        this.profiles.set(event.profile.id, event.profile);
        break;
      case 'agent.created':
        this.agents.set(event.agent, new AgentRecord(this.profile(event.profile), event.task, event.notify));
        for (const earlier of event.after ?? []) this.of(earlier).followers.push(event.agent);
        if (event.parent) this.of(event.parent).childNames.set(event.name.toLowerCase(), 2);
        if (event.parent && event.askedName)
          this.of(event.parent).namesakes.set(event.askedName.toLowerCase(), event.agent);
        break;
      case 'agent.refitted':
        this.of(event.agent).profile = this.profile(event.profile);
        break;
      case 'agent.recast': {
        const record = this.of(event.agent);
        record.profile = this.profile(event.profile);
        record.granted.length = 0;
        replaceHistory(record, record.history);
        break;
      }
      case 'agent.ended': {
        const record = this.of(event.agent);
        Object.assign(record, { turns: 0, pendingEnd: undefined, waits: false, said: [], report: event.report });
        record.repeats.forget();
        if (event.status === 'done') record.verbatim.done();
        if (event.status !== 'blocked') this.releaseFiles(event.agent, state);
        const { parent } = agentOf(state, event.agent);
        if (parent && event.report) this.of(parent).inbox.push(event.report);
        break;
      }
      case 'agent.status':
        this.of(event.agent).abandoned = false;
        break;
      case 'agent.replied': {
        const record = this.of(event.agent);
        const { inputTokens, outputTokens } = event.usage;
        const messages = record.history.push(event.message);
        // Output that left nothing to send back, as hidden thinking or a cut reply does, takes no room.
        const kept = event.message.reasoning ? outputTokens : Math.min(outputTokens, messageTokens(event.message));
        record.measured = { tokens: inputTokens + kept, messages };
        record.openCalls = event.message.calls.map(withoutMarks);
        record.turns++;
        record.repeats.replied();
        if (event.message.text) record.said.push(event.message.text);
        record.waits = false;
        break;
      }
      case 'history.compacted': {
        const record = this.of(event.agent);
        const kept = record.history.slice(record.history.length - event.kept);
        record.verbatim.compacted(record.history.length - kept.length);
        replaceHistory(record, [{ role: 'user', text: event.summary }, ...kept]);
        record.instructionsGiven.clear();
        break;
      }
      case 'mail.sent':
        this.of(event.agent).inbox.push(event.mail);
        if (event.mail.from === 'user') this.of(event.agent).fromUser.push(event.mail.text);
        break;
      case 'mail.delivered':
        this.deliver(event.agent, event.count, event.text, state);
        break;
      case 'prompt.opened':
        this.openPrompts.set(event.prompt.id, event.prompt);
        break;
      case 'prompt.closed':
        this.closePrompt(event.prompt, event.text);
        break;
      case 'tool.started':
        this.of(event.agent).startedCall = event.callId;
        break;
      case 'tool.finished':
        this.finishCall(event.agent, event.callId, event.result);
        break;
      case 'file.seen':
        this.of(event.agent).seen.set(event.path, event.content);
        break;
      case 'file.changed':
        if (event.after) this.of(event.agent).seen.set(event.path, event.after);
        else this.of(event.agent).seen.delete(event.path);
        addTo(this.holders, event.path, event.agent);
        addTo(this.held, event.agent, event.path);
        break;
      case 'process.ended': {
        const ended = state.processes.get(event.process);
        if (ended && event.exitCode !== null) this.noteCommand(ended.agent, ended.command, event.exitCode);
        break;
      }
      case 'instructions.given':
        this.of(event.agent).instructionsGiven.add(event.path);
        break;
      case 'rules.granted':
        (event.agent ? this.of(event.agent) : this).granted.push(...event.rules);
        break;
    }
  }

  private profile(id: string): Profile {
    const profile = this.profiles.get(id);
    if (!profile) throw new Error(`There is no profile ${id} in this run.`);
    return profile;
  }

  private deliver(agent: string, count: number, text: string, state: RunState): void {
    const record = this.of(agent);
    const { parent } = agentOf(state, agent);
    const delivered = record.inbox.splice(0, count);
    const position = record.history.push({ role: 'user', text }) - 1;
    for (const mail of delivered) {
      if (mail.from === 'user' || mail.from === parent) record.verbatim.add({ kind: 'mail', mail, position });
    }
    if (delivered.some(isNews)) record.repeats.forget();
    record.waits = false;
  }

  private closePrompt(id: string, words: string | undefined): void {
    const prompt = this.openPrompts.get(id);
    this.openPrompts.delete(id);
    if (!prompt || !words) return;
    const { verbatim, history } = this.of(prompt.agent);
    // The words reach it in the result of the call that asked.
    verbatim.add({ kind: 'answer', occasion: occasionOf(prompt), text: words, position: history.length });
  }

  private finishCall(agent: string, callId: string, result: ToolResult): void {
    const record = this.of(agent);
    const call = record.openCalls.shift();
    if (call?.id !== callId) throw new Error(`Agent ${agent} has no open call ${callId}.`);
    const { text, isError = false, images } = result;
    const position = record.history.push({ role: 'tool', callId, text: markQuoted(text), isError, images }) - 1;
    if (result.skillFolder) record.verbatim.add({ kind: 'skill', text, position });
    record.startedCall = undefined;
    record.pendingEnd ??= result.ends;
    record.waits ||= result.waits ?? false;
    if (result.command) this.noteCommand(agent, result.command.text, result.command.exitCode);
    record.repeats.note(call, result);
  }

  private noteCommand(agent: string, text: string, exitCode: number | null): void {
    this.of(agent).commands.push({ text, exitCode, agent, order: this.commandCount++ });
  }

  /** Those of blocked agents below it too. Nobody who needed one could reach them. */
  private releaseFiles(agent: string, state: RunState): void {
    for (const { id, status } of subtreeOf(state, agent)) {
      this.of(id).abandoned = status === 'blocked';
      for (const file of this.held.get(id) ?? []) this.holders.get(file)?.delete(id);
      this.held.delete(id);
    }
  }
}

function isNews({ from }: Mail): boolean {
  return from !== 'swarm';
}

function occasionOf(prompt: Prompt): string {
  if (prompt.kind === 'question') return `The user's answer to your question ${JSON.stringify(prompt.question)}`;
  const target = oneLine(prompt.target.slice(0, LONGEST_TARGET).toWellFormed());
  return `Why the user did not let you ${prompt.verb} ${JSON.stringify(target)}`;
}

function skillFoldersIn(event: RunEvent): (string | undefined)[] {
  if (event.type === 'profile.created') return event.profile.definition.skillFolders ?? [];
  if (event.type === 'agent.created') return [event.task.skillFolder];
  if (event.type === 'mail.sent') return [event.mail.skillFolder];
  return event.type === 'tool.finished' ? [event.result.skillFolder] : [];
}

/** Providers bind reasoning state to the exact prompt and history before it, so none survives a rewrite. */
function replaceHistory(record: AgentRecord, history: Message[]): void {
  record.history = history.map((message) =>
    message.role === 'assistant' ? { ...message, reasoning: undefined } : message,
  );
  record.measured = undefined;
}

function addTo(sets: Map<string, Set<string>>, key: string, member: string): void {
  sets.set(key, (sets.get(key) ?? new Set<string>()).add(member));
}
