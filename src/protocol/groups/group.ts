import { childrenOf, isActive, type AgentState, type RunState } from '../state';
import type { Progress } from './progress';

/** All the members of an agent's group, itself included. Empty for an agent that is in none. */
export function membersWith(state: RunState, { group, parent = '' }: AgentState): AgentState[] {
  return group ? childrenOf(state, parent).filter((sibling) => sibling.group?.id === group.id) : [];
}

/** The members of the group of this name below `parent`. Empty if there is none. */
export function membersOf(state: RunState, parent: string, name: string): AgentState[] {
  const key = name.trim().toLowerCase();
  return childrenOf(state, parent).filter(({ group }) => group?.name.toLowerCase() === key);
}

/** The agents' names, with a group's in place of those of its members. */
export function namesOf(agents: AgentState[]): string[] {
  const names = new Map<string, string>();
  for (const { id, name, group } of agents)
    names.set(group?.id ?? id, group && names.has(group.id) ? group.name : name);
  return [...names.values()];
}

export function progressOfGroup(members: Pick<AgentState, 'status' | 'group' | 'check'>[]): Progress {
  const progress = { total: 0, done: 0, checked: 0, active: 0, blocked: 0, stopped: 0, failed: 0 };
  for (const { status, group, check } of members) {
    const count = group?.items.length ?? 0;
    progress.total += count;
    progress[isActive(status) ? 'active' : status === 'limit' ? 'failed' : status] += count;
    if (status === 'done' && check?.verdict === 'passed') progress.checked += count;
  }
  return progress;
}

/** "197 of 200 done, 2 failed, 1 blocked" */
export function describeProgress(progress: Progress): string {
  const short = (['failed', 'blocked', 'stopped'] as const).filter((kind) => progress[kind] > 0);
  return [`${progress.done} of ${progress.total} done`, ...short.map((kind) => `${progress[kind]} ${kind}`)].join(', ');
}
