import { isChosen, isPassedOver } from '../checks/attempts';
import type { AgentStatus } from '../events';
import { namesOf } from '../groups/group';
import type { Progress } from '../groups/progress';
import type { Prompt } from '../prompts';
import type { AgentState } from '../state';
import { progressOf } from '../todos';
import { plural } from './format';

/** An agent's status, what holds up one that is working, or that one which is done left a command failing. */
export type ShownStatus = AgentStatus | 'attention' | 'delayed' | 'paused' | 'doubtful';

export interface Circumstances {
  asks?: Prompt['kind'];
  /** The names of the siblings that it starts after. */
  after?: string;
  paused: boolean;
  /** How many agents that did not finish are out of sight below it. */
  hiddenShort?: number;
  now: number;
}

export const ENDINGS = {
  done: 'done',
  blocked: 'blocked',
  failed: 'failed',
  stopped: 'stopped',
  limit: 'reached its limit',
};

export function predecessorNames(agents: ReadonlyMap<string, AgentState>, agent: AgentState): string | undefined {
  return agent.after && namesOf(agent.after.flatMap((id) => agents.get(id) ?? [])).join(', ');
}

/** What an agent is doing now, in a few words. */
export function describeAgent(agent: AgentState, circumstances: Circumstances): { status: ShownStatus; text: string } {
  const { status, activity, activeChildren, filesChanged, undone } = agent;
  const { asks, after, paused, hiddenShort, now } = circumstances;
  if (agent.stopping) return { status: 'delayed', text: 'stopping' };
  if (asks) return { status: 'attention', text: asks === 'question' ? 'has a question' : 'needs approval' };
  if (status === 'waiting' && agent.after) return { status, text: `starts after ${after}` };
  if (status === 'waiting') return { status, text: activeChildren > 0 ? `waiting for ${activeChildren}` : 'waiting' };
  if (status !== 'working' && isPassedOver(agent)) return { status: 'stopped', text: 'not taken' };
  if (status !== 'working' && status !== 'blocked' && isChosen(agent) && !undone) return { status, text: 'taken' };
  if (status === 'done' && hiddenShort) return { status: 'doubtful', text: `done · ${hiddenShort} did not finish` };
  if (status === 'done' && agent.checksFailed && !undone) return { status: 'doubtful', text: 'done · command failed' };
  if (status === 'failed' && agent.check?.verdict === 'failed') return { status, text: 'failed its check' };
  if (status !== 'working') {
    const files = undone ? 'undone' : filesChanged && plural(filesChanged, 'file');
    return { status, text: files ? `${ENDINGS[status]} · ${files}` : ENDINGS[status] };
  }
  if (activity?.kind === 'tool') return { status, text: activity.label };
  if (paused && activity?.kind !== 'model') return { status: 'paused', text: 'paused' };
  if (activity?.kind !== 'delayed') return { status, text: progressOf(agent.todos ?? []).current ?? 'thinking' };
  const seconds = Math.ceil(((activity.until ?? now) - now) / 1000);
  return { status: 'delayed', text: seconds > 0 ? `${activity.reason}, retrying in ${seconds} s` : activity.reason };
}

export function statusOfGroup({ total, done, active, failed, blocked }: Progress, tampered: number): ShownStatus {
  if (active > 0) return 'working';
  if (done === total) return tampered > 0 ? 'doubtful' : 'done';
  return failed > 0 ? 'failed' : blocked > 0 ? 'blocked' : 'stopped';
}
