import type { Tampering, Verdict } from './checks/check';
import type { AssistantMessage, Image, ToolCall, ToolSpec } from './conversation';
import type { AgentDefinition } from './definition';
import type { Membership } from './groups/membership';
import type { Progress } from './groups/progress';
import type { Prompt } from './prompts';
import type { CommandResult, RanCommand, Receipt, Stage } from './receipt';
import type { RerunEvent } from './changes/rerun';
import type { Mode, Rule } from './rules';
import type { Todo } from './todos';
import type { HookRan } from './tools/hooks';
import type { ShownPart } from './tools/shown';
import type { Usage } from './usage';
import type { WorkEvent } from './work';

export type EndStatus = 'done' | 'blocked' | 'failed' | 'stopped' | 'limit';
export type AgentStatus = 'working' | 'waiting' | EndStatus;

/** What a working agent is spending its time on. */
export type Activity =
  | { kind: 'model' }
  | { kind: 'tool'; label: string }
  | { kind: 'user' }
  /** Shown as "rate limited, retrying in 8 s", or as "queued" without `until`. */
  | { kind: 'delayed'; reason: string; until?: number };

/** The reason for a delay that a provider's rate limit causes. */
export const RATE_LIMITED = 'rate limited';

/** What the user attached, as it was when they sent it: a text or an image. */
export interface Attached {
  path: string;
  text?: string;
  image?: Image;
}

export interface Mail {
  /** An agent's id, `user`, or `swarm` for the engine itself. */
  from: string;
  kind: 'task' | 'message' | 'result' | 'notice';
  text: string;
  /** Whether the mail wakes an agent that waits for its children. */
  urgent: boolean;
  /** How the sender ended, on a result. */
  status?: EndStatus;
  receipt?: Receipt;
  attached?: Attached[];
  /** The real folder of the skill that the user called with it. */
  skillFolder?: string;
  /** Instructions that hold for the rest of the agent's work, so that a compaction repeats them. */
  lasting?: boolean;
  /** What the user typed, if it began with `@name` or `/name`. */
  typed?: string;
  group?: GroupSummary;
}

/** How a group stood when its last member ended. The mail's text says the same to the model. */
export interface GroupSummary {
  name: string;
  progress: Progress;
  filesChanged: number;
  usage: Usage;
  tampering: Tampering[];
  /** How many members are done though their tests failed, and how many have work that is not merged. */
  doubtful: number;
  unmerged: number;
  /** The first members that did not finish, with the start of their reports. */
  short: { agent: string; status: AgentStatus; text: string }[];
  /** The file with every report and receipt. */
  reports?: string;
}

/** The fixed start of every request of the agents that share it. */
export interface Profile {
  id: string;
  definition: AgentDefinition;
  system: string;
  tools: ToolSpec[];
  /** Tools that the agent may call, but that are left out of its requests to save room. */
  withheld?: string[];
  /** MCP tools whose schemas the agent loads on demand. */
  deferred?: string[];
}

/** A run's spending limits, in dollars and tokens. 0 lifts a cap. */
export interface Caps {
  cost: number;
  tokens: number;
}

/** Clients that take a run's result themselves, each with what a user is told who tries to go on without it. */
export const DRIVERS = {
  backlog: 'is a backlog stage. Go on from the Backlog view, or with `swarm backlog`.',
  'product-owner':
    "is a conversation with the product owner. Go on from Swarm's history in VS Code, or start another with `swarm backlog po`.",
};

export type Driver = keyof typeof DRIVERS;

export interface Pause {
  cause: 'user' | 'provider' | 'cap' | 'interrupted' | 'journal' | 'folder' | 'plan';
  message: string;
  /** What the provider's failure was. Only an outage passes by itself. */
  failure?: string;
  /** The model whose request failed. */
  model?: string;
  /** The user has given a key or chosen a model since, so `message` may no longer hold. */
  reconfigured?: boolean;
}

export interface Ending {
  status: EndStatus;
  text: string;
}

/** What kept a call from its own result. A call is `held` when its agent has yet to read a message from the user. */
export type CallOutcome = 'denied' | 'stopped' | 'held' | 'interrupted';

export interface ToolResult {
  /** What the model reads. */
  text: string;
  isError?: boolean;
  /** Set with `isError` when the call did not fail by itself. */
  outcome?: CallOutcome;
  images?: Image[];
  /** The absolute path of the file that the call read or changed. */
  path?: string;
  change?: { diff: string; added: number; removed: number };
  /** A command that ran in the foreground. A signal or a timeout leaves no exit code. */
  command?: CommandResult;
  /** The real folder of the skill that the call loaded. */
  skillFolder?: string;
  /** The child that the call created. */
  child?: string;
  /** The checklist that the call wrote. */
  todos?: Todo[];
  /** Ends the agent's turn once the other calls of the same reply have their results, unless one fails. */
  waits?: boolean;
  /** Ends the agent once the other calls of the same reply have their results. */
  ends?: Ending;
}

export interface BackgroundProcess {
  id: string;
  agent: string;
  command: string;
  logPath: string;
}

export interface RepositoryStatus {
  branch: string;
  uncommitted: string[];
  /** How many more are uncommitted than are listed. */
  more: number;
}

export interface AgentCreated {
  type: 'agent.created';
  agent: string;
  parent?: string;
  name: string;
  profile: string;
  model: string;
  budget: number;
  /** Whether the agent costs its parent budget. False for the root and for agents that the user calls. */
  counted: boolean;
  notify: boolean;
  /** Globs that only this agent may write, relative to its checkout. */
  files?: string[];
  /** The agent's checkout, when that is not its parent's. */
  workspace?: string;
  /** Set when `workspace` is a worktree that is merged into its parent's checkout when it is done. */
  isolated?: boolean;
  /** The siblings, by id, that must be done before it starts. Until then it waits. */
  after?: string[];
  /** The name that the parent asked for, if a sibling already had it. */
  askedName?: string;
  /** The command that must pass before the agent is done. */
  check?: string;
  /** For one of several competing attempts, the id of the first. */
  attemptOf?: string;
  group?: Membership;
  task: Mail;
}

/** One line of the journal. Each leaves the run in a state that makes sense, so a journal may end anywhere. */
export type EventBody =
  | {
      type: 'run.started';
      run: string;
      goal: string;
      folder: string;
      model: string;
      mode: Mode;
      caps: Caps;
      drivenBy?: Driver;
      /** Only design documents may be written until `plan.approved`. */
      plan?: boolean;
    }
  /** A new `model` goes to every agent that was on the run's. `check` is the root's, and an empty one lifts it. */
  | { type: 'run.configured'; mode?: Mode; caps?: Caps; model?: string; check?: string }
  /** The root's checkout before any agent has worked in it. */
  | { type: 'run.surveyed'; repository?: RepositoryStatus }
  | { type: 'run.paused'; pause: Pause }
  | { type: 'run.continued' }
  | { type: 'plan.proposed' | 'plan.approved'; text: string }
  | { type: 'run.committed'; commit: string }
  /** The run is still driven, though nothing has happened for some seconds. */
  | { type: 'run.heartbeat' }
  /** The process that drove an unfinished run has let go of it. */
  | { type: 'run.closed' }
  /** No process drove the run between the event before and this one. */
  | { type: 'run.reopened' }
  /** The run's folder has been renamed or moved. Later events have their paths under this one. */
  | { type: 'run.moved'; folder: string }
  | { type: 'definition.created'; agent: string; definition: AgentDefinition }
  | { type: 'profile.created'; profile: Profile }
  | AgentCreated
  | { type: 'agent.status'; agent: string; status: 'working' | 'waiting' }
  /** The agent's subtree has been told to stop. The ends follow once its loops and processes are gone. */
  | { type: 'agent.stopping'; agent: string }
  | ({ type: 'agent.ended'; agent: string; receipt: Receipt; report?: Mail } & Ending)
  /** Another definition takes over the conversation. */
  | { type: 'agent.recast'; agent: string; profile: string; name: string; model: string }
  /** Before its first request, the agent gets the profile that suits what has since been learnt of its model. */
  | { type: 'agent.refitted'; agent: string; profile: string }
  /** The agent's model is not available, so it goes on with this one. */
  | { type: 'agent.moved'; agent: string; model: string }
  | { type: 'agent.activity'; agent: string; activity: Activity }
  | { type: 'todos.written'; agent: string; todos: Todo[] }
  | { type: 'agent.note'; agent: string; text: string }
  | { type: 'agent.replied'; agent: string; message: AssistantMessage; usage: Usage }
  /** What had streamed of a reply when its agent was stopped or its run closed. It is no part of the agent's history. */
  | { type: 'reply.aborted'; agent: string; text: string }
  /** Usage that left no reply: a broken stream, or a summary. */
  | { type: 'agent.spent'; agent: string; usage: Usage }
  /** `summary` replaces all but the last `kept` messages. */
  | { type: 'history.compacted'; agent: string; summary: string; kept: number }
  /** Budget moves between agents. Without `from`, the user adds it, or with a negative amount takes it back. */
  | { type: 'budget.moved'; from?: string; to: string; amount: number }
  /** The agent's parent has replaced its `files`. */
  | { type: 'files.given'; agent: string; files: string[] }
  | { type: 'mail.sent'; agent: string; mail: Mail }
  | { type: 'mail.delivered'; agent: string; count: number; text: string }
  /** `command` is the line of a call that launches one. */
  | { type: 'tool.started'; agent: string; callId: string; command?: string }
  /** The call was given up between its `tool.started` and its first effect. */
  | { type: 'tool.withdrawn'; agent: string; callId: string }
  | { type: 'tool.finished'; agent: string; callId: string; result: ToolResult }
  /** An outside agent is at work in this session of its own, for which it has reported `cost` dollars so far. */
  | { type: 'outside.session'; agent: string; session: string; cost?: number }
  /** What an outside agent said before a call. Its last words of a turn are its `agent.replied`. */
  | { type: 'outside.said'; agent: string; text: string }
  /** A call that an outside agent makes in the middle of its turn. It comes again when more is known of the call. */
  | { type: 'outside.called'; agent: string; call: ToolCall }
  /** `command` is the line of a call that ran one and gave no exit code. */
  | { type: 'outside.finished'; agent: string; callId: string; result: ToolResult; command?: string }
  /** A check that is stopped or interrupted has no `check.finished`. */
  | { type: 'check.started'; agent: string; command: string }
  /** `mail` sends the agent back to work. */
  | {
      type: 'check.finished';
      agent: string;
      verdict: Verdict;
      result: ToolResult;
      tampering?: Tampering[];
      mail?: Mail;
    }
  /** This attempt's work is the one that counts: it passed first, or the user took it. */
  | { type: 'attempt.chosen'; agent: string }
  /** `content` is a SHA-256. */
  | { type: 'file.seen'; agent: string; path: string; content: string; part?: ShownPart }
  /** The changes, by their order in the journal, that were taken back or put back. */
  | { type: 'changes.undone' | 'changes.redone'; agent: string; changes: number[] }
  | WorkEvent
  | RerunEvent
  | HookRan
  | { type: 'instructions.given'; agent: string; path: string; digest?: string }
  | { type: 'prompt.opened'; prompt: Prompt }
  /** `text` is the user's reply, or their reason for a denial. */
  | { type: 'prompt.closed'; prompt: string; text?: string }
  /** The user has allowed these rules for one agent, or without `agent` for the whole run. */
  | { type: 'rules.granted'; agent?: string; rules: Rule[] }
  | { type: 'process.started'; process: BackgroundProcess }
  | { type: 'process.listening'; process: string; ports: number[] }
  | {
      type: 'process.ended';
      process: string;
      exitCode: number | null;
      stages?: Stage[];
      status?: RanCommand['status'];
    };

export type RunEvent = EventBody & { at: number };

/** Passed on as it comes and never stored. A `restart` throws away the text so far. */
export interface StreamEvent {
  type: 'text.streamed';
  agent: string;
  text: string;
  restart?: boolean;
}
