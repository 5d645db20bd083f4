import type { MessageAddress } from '../changes/rerun';
import type { RunCommand } from '../commands';
import type { Choices, RunSettings } from '../composer/choices';
import type { Image } from '../conversation';
import type { LogEntry } from '../log';
import type { Prompt } from '../prompts';
import type { ChangedFile } from '../receipt';
import type { AgentState, ProcessState, RunSummary } from '../state';
import type { CheckpointView } from './checkpoint';
import type { CommitDraft } from './commit';

/** Why no run can start. */
export type Obstacle =
  | { kind: 'noFolder' | 'untrusted' | 'noModel' }
  /** Such as a configuration file that cannot be read. */
  | { kind: 'error'; message: string };

/** What may follow a leading `@` or `/`. */
export interface Mention {
  sign: '@' | '/';
  name: string;
  description: string;
  /** Its file has an error, which the description gives. */
  isBroken?: boolean;
}

/** What the sidebar knows apart from a run. */
export interface Setup {
  obstacle?: Obstacle;
  /** The folder's name, when several are open and the user can switch. */
  folderChoice?: string;
  model?: string;
  /** Says which models the fast and the strong tier have. */
  tiers?: string;
  /** From the configuration. The composer starts from these. */
  defaults: RunSettings;
  /** Why commands would run unconfined in `auto` mode, when they would. */
  noSandbox?: string;
  mentions: Mention[];
  /** What the repository's files would loosen or start, until the user accepts it. */
  unaccepted?: { fingerprint: string; items: { path: string; text: string }[] };
}

export type Attachment =
  /** Relative to the folder, or absolute. */
  | { kind: 'file'; path: string }
  /** Lines count from 1. */
  | { kind: 'selection'; path: string; firstLine: number; lastLine: number; text: string }
  /** A pasted image, stored at `path`. `thumbnail` is a `data:` address. */
  | { kind: 'image'; name: string; path: string; thumbnail: string };

export interface PastedImage {
  name: string;
  base64: string;
  thumbnail: string;
}

/** The run that a draft is for, and the model of the agent that will read it. */
export interface Recipient {
  run: string;
  folder: string;
  model?: string;
}

/** What is set and attached in the sidebar's composer. */
export interface ComposerState {
  solo: boolean;
  plan?: boolean;
  attachments: Attachment[];
  /** The run whose draft has the attachments. */
  draftIn: string;
}

/** What has changed in a run. A snapshot is the change from nothing. Lists other than `agents` come whole. */
export interface RunChanges {
  summary?: RunSummary;
  /** Parents before their children. */
  agents: AgentState[];
  prompts?: Prompt[];
  processes?: ProcessState[];
  /** Made by `DefineSubagent`. */
  definitions?: { name: string; description: string }[];
}

/** How many entries of a log travel at a time. */
export const LOG_PAGE = 100;

/** A long result travels with only its start, and is fetched whole when it is unfolded. */
export type SentEntry = LogEntry & { isAbridged?: true; hasImages?: true };

/** Whose conversation an editor tab shows. */
export interface ConversationSource {
  folder: string;
  run: string;
  agent: string;
}

/** Part of the shown agent's conversation. */
export interface LogUpdate {
  agent: string;
  /** The entries, by their place in the whole log. An entry replaces the one at its index. */
  entries: [index: number, entry: SentEntry][];
  /** The reply that is being written: `text` follows what came before, or with `restart` replaces it. */
  streamed?: { text: string; restart: boolean };
}

export type ToSidebar =
  | { type: 'setup'; setup: Setup }
  /** What is set in any of the window's composers. Comes before the first `setup`. */
  | { type: 'choices'; choices: Choices }
  /** The page is an editor tab, which stays with this agent. Comes before the snapshot. */
  | { type: 'pin'; source: ConversationSource }
  /** `demo` says that the model is a script. */
  | { type: 'snapshot'; run: Required<RunChanges>; demo: boolean }
  | { type: 'changes'; run: RunChanges; log?: LogUpdate }
  /** The last page of a conversation. It replaces what the sidebar holds. */
  | { type: 'conversation'; log: LogUpdate }
  /** No run is shown, and the composer starts one. */
  | { type: 'noRun' }
  /** Selects an agent. Without one, moves the focus to the first card, or else to the composer. */
  | { type: 'reveal'; agent?: string }
  | { type: 'attach'; attachment: Attachment }
  /** Start Swarm has taken these from a draft. */
  | ({ type: 'attachmentsSent' } & Pick<ComposerState, 'draftIn' | 'attachments'>)
  /** `error` is for the user to read. */
  | { type: 'reply'; id: number; result?: unknown; error?: string };

/** What the sidebar asks of the shown run. */
export interface RunRequests {
  /** Answered with a `conversation` message. Later changes carry this agent's log. */
  follow(params: { agent: string }): void;
  /** The page that ends just before this index. */
  earlier(params: { agent: string; before: number }): LogUpdate;
  /** The last screenful of each log, to draw while `follow` is on its way. */
  previews(params: { agents: string[] }): LogUpdate[];
  /** One entry, unabridged. */
  wholeEntry(params: { agent: string; index: number }): LogUpdate;
  /** The images of a call's result, which no entry carries. */
  resultImages(params: { agent: string; callId: string }): Image[];
  /** The places of the entries that hold this text, in the whole log, and if wanted the page around the latest. */
  searchLog(params: { agent: string; query: string; withPage?: boolean }): { matches: number[]; page: LogUpdate };
  listChanges(params: { agent: string; subtree: boolean }): ChangedFile[];
  /** Everything that differs from before the run, and whether a restore can be undone. */
  checkpoint(params: object): CheckpointView;
  command(params: RunCommand): void;
}

/** Flows that the editor runs with its own pickers and dialogs. */
export type Flow =
  | 'openFolder'
  | 'chooseFolder'
  | 'manageTrust'
  | 'setUpModel'
  | 'chooseModel'
  | 'openConfiguration'
  | 'watchDemo'
  | 'newRun'
  | 'showHistory'
  | 'undoRerun'
  | 'publishRun'
  | 'showAgents';

/** What the composer asks of the editor. Without `to`, the draft is for a new run. */
export interface ComposerRequests {
  /** A refusal leaves the draft in the composer. */
  start(params: { task: string; solo: boolean; plan?: boolean; attachments: Attachment[] } & RunSettings): void;
  /** Refused unless `run` is the one that is shown. */
  message(params: { run: string; agent: string; text: string; attachments: Attachment[] }): void;
  /** While the composer holds text, the shown run changes only at a click or a key of the user's. */
  drafting(params: { isDrafting: boolean; composer: ComposerState }): void;
  /** Remembers the mode, the limits and the check for later runs. */
  choose(params: { choices: Choices }): void;
  /** For `#file`: a few dozen paths at most, relative to the folder, best first. */
  findFiles(params: { to?: Recipient; query: string }): string[];
  /** The files that the text names in full after a `#`. */
  namedFiles(params: { to?: Recipient; text: string }): string[];
  /** Refused unless all of them can reach the model. */
  checkAttachments(params: { to?: Recipient; attachments: Attachment[] }): void;
  saveImage(params: { to?: Recipient; image: PastedImage }): Attachment;
  discardImage(params: { to?: Recipient; path: string }): void;
}

/** What the sidebar asks of the editor. */
export interface HostRequests extends ComposerRequests {
  /** Sent on each load. Answered with `setup`, then `snapshot` or `noRun`. */
  ready(params: object): void;
  /** The user's message at an index of a log, as they typed it. */
  messageAt(params: {
    run: string;
    agent: string;
    index: number;
  }): MessageAddress & { text: string; attachments: string[] };
  /** Runs again from that message with another text, once the user has agreed to what happens to the files. */
  rerun(params: MessageAddress & { run: string; text: string }): void;
  draftCommit(params: { run: string }): CommitDraft;
  /** Commits the run's changes alone. */
  commit(params: { run: string; message: string }): void;
  /** An absolute path, which may come from a model's text and need not exist. */
  openFile(params: { path: string; line?: number }): void;
  /** Only `http` and `https`. */
  openLink(params: { url: string }): void;
  /** One file in the diff editor, or several in the multi-file diff editor. `agent` says whose changes they are. */
  openDiff(params: { title: string; files: ChangedFile[]; run: string; agent?: string; alone?: boolean }): void;
  openConversation(params: ConversationSource): void;
  /** Writes a definition that the run made to an agent file, and opens it. */
  saveAgent(params: { name: string }): void;
  acceptRepository(params: { fingerprint: string }): void;
  runFlow(params: { flow: Flow }): void;
}

export type Requests = RunRequests & HostRequests;
export type Params<Method extends keyof Requests> = Parameters<Requests[Method]>[0];
export type Result<Method extends keyof Requests> = ReturnType<Requests[Method]>;

export type Handlers<Methods extends keyof Requests> = {
  [Method in Methods]: (params: Params<Method>) => Result<Method> | PromiseLike<Result<Method>>;
};

/** A request from the sidebar. Each gets one `reply` with its id. */
export interface FromSidebar<Method extends keyof Requests = keyof Requests> {
  id: number;
  method: Method;
  params: Params<Method>;
  /** The run that the page was showing. */
  run?: string;
}
