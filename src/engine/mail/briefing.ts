import path from 'node:path';
import { worksApart } from '../../protocol/checks/attempts';
import { clip, joinSections } from '../../protocol/text';
import { agentOf, ROOT, type AgentState } from '../../protocol/state';
import { formatTodos } from '../../protocol/todos';
import { artifactsFolder, displayPath } from '../../workspace/paths/paths';
import type { AgentRecord } from '../core/agent-record';
import type { RunContext } from '../core/context';
import { asAttribute, listed, listGlobs, oneLine } from '../core/quoting';
import { setAside } from '../core/set-aside';
import { planningRules } from '../plan/planning';
import { notice } from './envelope';
import { testCommandOf } from './test-command';
import { topOfTree } from './top-of-tree';

const MOST_SIBLINGS = 20;
const LONGEST_QUOTE = 3000;
const MOST_MESSAGES = 3;

/** The file with all of the user's messages, by the root's record, so that it is written once for a whole team. */
const savedUserMessages = new WeakMap<AgentRecord, { count: number; file: string }>();

/** The facts about one agent that go in its first message. They stay out of the system prompt, which caches share. */
export function briefing(run: RunContext, id: string): string {
  const { state, engineState, host } = run;
  const agent = agentOf(state, id);
  const { name, workspace, budgetLeft, files, parent, todos } = agent;
  const has = (tool: string) => engineState.of(id).profile.tools.some((spec) => spec.name === tool);
  const delegates = has('DelegateTask');
  const documents = displayPath(workspace, path.join(artifactsFolder(host.folder), state.summary.id));
  const own = [
    parent && `You are ${asAttribute(name)}.`,
    `Working folder: ${workspace} (${process.platform}).`,
    files && `You may write only: ${listGlobs(files)}.`,
    engineState.of(id).profile.definition.readOnly && `You${delegates ? ' and your team' : ''} may change no file.`,
    delegates && `Agent budget: ${budgetLeft}.`,
    delegates && has('Write') && !worksApart(state, id) && `Put design documents in ${documents}/.`,
    delegates &&
      state.definitions.size > 0 &&
      `Agents defined in this run: ${[...state.definitions.keys()].join(', ')}.`,
  ];
  const lines = [
    joinSections(own, ' '),
    `Today is ${localDate()}.${repository(run)}`,
    topOfTree(workspace),
    agent.check && `When you report, Swarm runs this check, and you are done only if it passes: ${agent.check.command}`,
    delegates && checkAdvice(run, workspace),
    planningRules(run, id),
    siblings(run, agent),
    // A backlog stage's task is a ticket, which may be a stranger's text.
    parent && !host.rootTools && userMessages(run),
    todos?.length &&
      `Your checklist:\n${formatTodos(todos.map((todo) => ({ ...todo, content: oneLine(todo.content) })))}`,
  ];
  return notice(joinSections(lines, '\n'));
}

function checkAdvice({ state, host }: RunContext, workspace: string): string | undefined {
  const command = agentOf(state, ROOT).check?.command ?? testCommandOf(workspace);
  if (!command) return undefined;
  return host.attended || state.summary.mode === 'auto'
    ? `The project's test command, for DelegateTask's check: ${command}`
    : "Nobody can approve a command in this run, so give DelegateTask no check unless the user's rules allow it.";
}

function localDate(now = new Date()): string {
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function repository({ engineState: { survey } }: RunContext): string {
  if (!survey?.repository) return '';
  const { branch, uncommitted, more } = survey.repository;
  const changes =
    uncommitted.length > 0
      ? `Uncommitted before the run began, so not yours to discard: ${listed(uncommitted, more)}.`
      : 'Nothing was uncommitted when the run began.';
  return ` Git branch: ${branch}. ${changes}`;
}

/** Lists an agent's siblings: in a large team, those that were started nearest to it. */
function siblings({ state }: RunContext, { id, parent = '', group }: AgentState): string | undefined {
  // Every member would pay for the list.
  if (group) return `You are one of ${group.size} agents with this task. The others have the other items.`;
  const all = state.children.get(parent) ?? [];
  if (all.length < 2) return undefined;
  const first = Math.max(0, Math.min(all.indexOf(id) - MOST_SIBLINGS / 2, all.length - MOST_SIBLINGS - 1));
  const near = all.slice(first, first + MOST_SIBLINGS + 1).filter((other) => other !== id);
  const described = near.map((other) => {
    const { name, files, status, after } = agentOf(state, other);
    const shownStatus = after ? 'starts later' : status === 'waiting' ? 'working' : status;
    return `${name} (${shownStatus}${files ? `; its files: ${listGlobs(files, ' ')}` : ''})`;
  });
  return `Your siblings: ${listed(described, all.length - 1 - near.length)}.`;
}

/** Quotes the goal and the user's latest messages, and names a file with all of them if any is cut. */
function userMessages(run: RunContext): string {
  const { goal } = run.state.summary;
  const { fromUser } = run.engineState.of(ROOT);
  const later = fromUser.slice(-MOST_MESSAGES);
  const words = [clip(goal, LONGEST_QUOTE), ...later.map((text) => clip(text, LONGEST_QUOTE / MOST_MESSAGES))];
  const isWhole = later.length === fromUser.length && [goal, ...later].every((text, index) => text === words[index]);
  const file = isWhole ? undefined : saveUserMessages(run);
  return [
    'As background, what the user asked of the whole team. Keep to its rules, and do only your own task.',
    blockQuotes(words),
    ...(file ? [`That is cut. All of it is in ${file}`] : []),
  ].join('\n');
}

function saveUserMessages(run: RunContext): string | undefined {
  const root = run.engineState.of(ROOT);
  const count = root.fromUser.length;
  if (savedUserMessages.get(root)?.count !== count) {
    try {
      const file = setAside(run, 'user', blockQuotes([run.state.summary.goal, ...root.fromUser]));
      savedUserMessages.set(root, { count, file });
    } catch {
      // A full disk pauses the run through its journal, and need not fail the agent too.
      return undefined;
    }
  }
  return savedUserMessages.get(root)?.file;
}

function blockQuotes(texts: string[]): string {
  return texts.map((text) => text.replace(/^/gm, '> ')).join('\n\n');
}
