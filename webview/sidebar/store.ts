import { useSyncExternalStore } from 'react';
import type { Choices } from '../../src/protocol/composer/choices';
import { messageOf } from '../../src/protocol/errors';
import { ROOT } from '../../src/protocol/state';
import type {
  Attachment,
  ConversationSource,
  LogUpdate,
  Params,
  Requests,
  Setup,
} from '../../src/protocol/views/sidebar';
import { vscode } from '../vscode-api';
import { focusSoon, focusSoonUnlessChoosing } from './focus';
import { listen, request, type News } from './host';
import { forgetPreviews, keepPreview, previewOf } from './previews';
import { logView, runView, withChanges, withLogUpdate, type LogView, type RunView } from './view';

/** The owner of the draft on the page that starts a run. */
const NEW_RUN = '';
const MOST_DRAFTS = 50;

interface Draft {
  draft: string;
  attachments: Attachment[];
}

const NO_DRAFT: Draft = { draft: '', attachments: [] };

/** The state that is saved across reloads of the page. */
interface Saved extends Draft {
  /** The run that `draft` and `attachments` belong to. */
  draftIn: string;
  /** The unsent messages of the other runs, oldest first. */
  otherDrafts: [run: string, draft: Draft][];
  solo: boolean;
  plan: boolean;
  selected: string;
  /** The run that `selected` belongs to. */
  selectedIn?: string;
  /** Set in an editor tab, which stays with this agent. */
  pinned?: ConversationSource;
  treeHeight?: number;
  /** The fingerprint of the repository settings that the user has put off. */
  putOff?: string;
}

type Pending = { [Method in keyof Requests]: { method: Method; params: Params<Method> } }[keyof Requests];

interface State extends Saved {
  setup?: Setup;
  /** What the user has changed from the configured defaults. */
  choices: Choices;
  /** `null` once the host has said that there is none. */
  run?: RunView | null;
  log?: LogView;
  /** How many messages the user has sent from this page. */
  sent: number;
  /** What the user has asked for in this run, and the extension has not yet answered. */
  pending: Pending[];
  /** The runs whose drafts have an attachment that is being checked. */
  attachingIn: string[];
  /** Why the last request was refused. */
  refusal?: string;
}

const listeners = new Set<() => void>();
let state: State = {
  ...NO_DRAFT,
  draftIn: NEW_RUN,
  otherDrafts: [],
  solo: false,
  plan: false,
  selected: ROOT,
  choices: {},
  sent: 0,
  pending: [],
  attachingIn: [],
  ...(vscode.getState() as Partial<Saved> | undefined),
};
let saved = '';
/** What the host was last told of the composer. */
let reported: unknown[] = [];

export const getState = () => state;

export function update(change: Partial<State>): void {
  state = { ...state, ...change };
  for (const listener of listeners) listener();
  if (Object.keys(change).some((key) => key !== 'run' && key !== 'log')) save();
  reportComposer();
}

function reportComposer(): void {
  const { draft, solo, plan, attachments, draftIn } = state;
  const isDrafting = draft.trim() !== '';
  const now = [isDrafting, solo, plan, attachments, draftIn];
  if (now.every((value, index) => value === reported[index])) return;
  reported = now;
  void request('drafting', { isDrafting, composer: { solo, plan, attachments, draftIn } });
}

function save(): void {
  const { draft, attachments, draftIn, otherDrafts, solo, plan } = state;
  const { selected, selectedIn, pinned, treeHeight, putOff } = state;
  const composer = { draft, attachments, draftIn, otherDrafts, solo, plan };
  const now: Saved = { ...composer, selected, selectedIn, pinned, treeHeight, putOff };
  if (saved !== (saved = JSON.stringify(now))) vscode.setState(now);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** `pick` must return a part of the state or a primitive, not a new object. */
export function useStore<Part>(pick: (state: State) => Part): Part {
  return useSyncExternalStore(subscribe, () => pick(state));
}

/** Makes a request and shows its refusal, if any. Resolves to whether it was carried out. */
export async function attempt<Method extends keyof Requests>(method: Method, params: Params<Method>): Promise<boolean> {
  const answer = request(method, params);
  const asked = { method, params } as Pending;
  update({ refusal: undefined, pending: [...state.pending, asked] });
  try {
    await answer;
    return true;
  } catch (error) {
    update({ refusal: messageOf(error) });
    return false;
  } finally {
    update({ pending: state.pending.filter((other) => other !== asked) });
  }
}

/** Whether such a request is on its way, so that a control can answer before a busy extension does. */
export function useIsPending(matches: (pending: Pending) => boolean): boolean {
  return useStore(({ pending }) => pending.some(matches));
}

/** Shows an agent: in the sidebar's pane, or from an editor tab, in a tab of its own. */
export function select(agent: string): void {
  const { run, log, selected, pinned } = state;
  if ((selected === agent && log?.agent === agent) || !run?.agents.has(agent)) return;
  if (pinned) return openInEditor(agent);
  if (log) keepPreview(log);
  follow(run, agent, previewOf(agent));
}

function follow(run: RunView, agent: string, log: LogView | undefined): void {
  // First, so that it does not queue behind the message that saves the page's state.
  void attempt('follow', { agent });
  update({ run, selected: agent, selectedIn: run.summary.id, log });
}

export function openInEditor(agent: string): void {
  const { id, folder } = state.run?.summary ?? {};
  if (id && folder) void attempt('openConversation', { folder, run: id, agent });
}

/** Adds a page or an entry to the log that is shown. */
export async function fetchLog<Method extends 'earlier' | 'wholeEntry'>(method: Method, params: Params<Method>) {
  const page: LogUpdate | undefined = await request(method, params).catch(() => undefined);
  if (page) addToLog(page);
}

export function addToLog(page: LogUpdate): void {
  if (state.log && page.entries.length > 0) update({ log: withLogUpdate(state.log, page) });
}

export function draftOf(owner: string): Draft {
  return owner === state.draftIn ? state : (new Map(state.otherDrafts).get(owner) ?? NO_DRAFT);
}

/** Changes the attachments of a run's draft, which may not be the one that is shown any more. */
export function changeAttachments(owner: string, change: (attachments: Attachment[]) => Attachment[]): void {
  if (owner === state.draftIn) return update({ attachments: change(state.attachments) });
  const { draft, attachments } = draftOf(owner);
  update({ otherDrafts: withDraft(owner, { draft, attachments: change(attachments) }) });
}

/** Takes what was sent out of the draft that it came from. The user may have gone on typing, or to another run. */
export function clearSent(owner: string, sent: Draft): void {
  const rest = ({ draft, attachments }: Draft): Draft => ({
    draft: draft.startsWith(sent.draft) ? draft.slice(sent.draft.length) : draft,
    attachments: attachments.filter((attachment) => !sent.attachments.includes(attachment)),
  });
  update({ sent: state.sent + 1 });
  const left = rest(draftOf(owner));
  if (owner === state.draftIn) return update(left);
  // What was typed while a run started is meant for that run.
  if (owner === NEW_RUN && isEmpty(state)) update({ ...left, otherDrafts: withDraft(owner, NO_DRAFT) });
  else update({ otherDrafts: withDraft(owner, left) });
}

/** Puts the present draft aside, and brings back this run's. */
function switchDraft(run: string): void {
  const { draftIn, draft, attachments, otherDrafts } = state;
  if (run === draftIn) return;
  const others = withDraft(draftIn, { draft, attachments }).filter(([owner]) => owner !== run);
  update({ ...(new Map(otherDrafts).get(run) ?? NO_DRAFT), draftIn: run, otherDrafts: others.slice(-MOST_DRAFTS) });
}

function withDraft(run: string, draft: Draft): Saved['otherDrafts'] {
  const others = state.otherDrafts.filter(([owner]) => owner !== run);
  return isEmpty(draft) ? others : [...others, [run, draft]];
}

function isEmpty({ draft, attachments }: Draft): boolean {
  return !draft && attachments.length === 0;
}

export function connect(): void {
  listen(hear);
  void attempt('ready', {});
}

function hear(news: News): void {
  switch (news.type) {
    case 'setup':
      return update({ setup: news.setup });
    case 'choices':
      return update({ choices: news.choices });
    case 'pin':
      return update({ pinned: news.source, selected: news.source.agent, selectedIn: news.source.run });
    case 'noRun':
      switchDraft(NEW_RUN);
      return update({ run: null, log: undefined, refusal: undefined });
    case 'snapshot': {
      const run = runView(news.run, news.demo);
      const selected = state.selectedIn === run.summary.id && run.agents.has(state.selected) ? state.selected : ROOT;
      switchDraft(run.summary.id);
      forgetPreviews();
      // Every run has the same ids, so a stop that is under way in the last one would show on an agent of this one.
      if (run.summary.id !== state.run?.summary.id) update({ pending: [] });
      // A tab's run is the same one opened again, and its log stays in view meanwhile.
      return follow(run, selected, state.pinned && state.log);
    }
    case 'changes': {
      const { run, log } = state;
      return update({
        run: run && withChanges(run, news.run),
        log: log && news.log ? withLogUpdate(log, news.log) : log,
      });
    }
    case 'conversation':
      if (news.log.agent === state.selected) update({ log: logView(news.log) });
      return;
    case 'attach':
    case 'attachmentsSent':
      // The composer hears these.
      return;
    case 'reveal':
      if (news.agent === undefined) return focusSoonUnlessChoosing('card', 'composer');
      select(news.agent);
      return focusSoon('tree');
  }
}
