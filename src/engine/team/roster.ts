import { describeAttempt } from '../../protocol/checks/attempts';
import { describeProgress, membersWith, namesOf, progressOfGroup } from '../../protocol/groups/group';
import { joinSections } from '../../protocol/text';
import { onPorts } from '../../protocol/receipt-text';
import { agentOf, childrenOf, isUnfinished, subtreeOf, type AgentState, type RunState } from '../../protocol/state';
import { formatProgress, formatTodos } from '../../protocol/todos';
import type { RunContext } from '../core/context';
import { escapeTags, listGlobs, oneLine } from '../core/quoting';
import { predecessorsOf } from '../core/start-order';

const MOST_SIBLINGS = 50;
const LONGEST_COMMAND = 160;
/** With more checklists than this, each is cut down to its progress. */
const MOST_CHECKLISTS = 10;

/** What `ListAgents` answers: an agent's children, parent and siblings, and how far each has got. */
export function roster({ state }: RunContext, id: string): string {
  const { parent, budgetLeft } = agentOf(state, id);
  const children = childrenOf(state, id).filter(isListed);
  const above = parent ? [agentOf(state, parent)] : [];
  const siblings = parent ? childrenOf(state, parent).filter((sibling) => sibling.id !== id && isListed(sibling)) : [];
  const withChecklists = [...children, ...above, ...siblings].filter(({ todos }) => todos?.length);
  const section = (title: string, agents: AgentState[]) =>
    agents.length > 0
      ? [title, ...agents.map((agent) => row(state, agent, withChecklists.length <= MOST_CHECKLISTS))]
      : [];
  return [
    `Your budget: ${budgetLeft} left.`,
    ...(children.length > 0 ? section('Your children:', children) : ['You have no children.']),
    ...section('Your parent:', above),
    ...section('Your siblings:', siblings.slice(0, MOST_SIBLINGS)),
    ...(siblings.length > MOST_SIBLINGS ? [`And ${siblings.length - MOST_SIBLINGS} more.`] : []),
    ...backgroundCommands(state),
  ].join('\n');
}

/** The whole run's, since all share the machine's ports. */
function backgroundCommands(state: RunState): string[] {
  const rows = [...state.processes.values()]
    .filter(({ running }) => running)
    .map(({ id, agent, command, ports }) => {
      const line = JSON.stringify(command.slice(0, LONGEST_COMMAND).toWellFormed());
      return escapeTags(`- ${id}, ${agentOf(state, agent).name}'s ${line}${onPorts(ports)}`);
    });
  return rows.length > 0 ? ['Background commands that are running:', ...rows] : [];
}

/** A group is one row, in the place of its first member. */
function isListed({ id, group }: AgentState): boolean {
  return !group || group.id === id;
}

function row(state: RunState, agent: AgentState, inFull: boolean): string {
  if (agent.group) {
    const progress = describeProgress(progressOfGroup(membersWith(state, agent)));
    return escapeTags(`- ${agent.group.name} (a group of ${agent.group.size} agents): of its items, ${progress}`);
  }
  const { id, name, definition, status, budgetLeft, files } = agent;
  const todos = (agent.todos ?? []).map((todo) => ({ ...todo, content: oneLine(todo.content) }));
  const below = subtreeOf(state, id).length - 1;
  const first = namesOf(predecessorsOf(state, agent));
  const facts = [
    status,
    agent.attempt && `an attempt: ${describeAttempt(agent)}`,
    first.length > 0 && isUnfinished(status) && `starts after ${first.join(', ')}`,
    (below > 0 || budgetLeft > 0) && `${below} below it, budget ${budgetLeft} left`,
    files && `its files: ${listGlobs(files)}`,
    todos.length > 0 && `checklist: ${formatProgress(todos)}`,
  ];
  const checklist = inFull && todos.length > 0 ? `\n${formatTodos(todos).replace(/^/gm, '  ')}` : '';
  return escapeTags(`- ${name} (${id}, ${definition}): ${joinSections(facts, '; ')}${checklist}`);
}
