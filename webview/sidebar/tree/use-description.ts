import type { RunCommand } from '../../../src/protocol/commands';
import { isUnfinished, type AgentState } from '../../../src/protocol/state';
import { useNow } from '../parts/use-now';
import { useIsPending } from '../store';
import type { RunView } from '../view';
import { describeAgent, predecessorNames } from '../../../src/protocol/views/activity';

/** What one agent is doing now, kept current while it counts down to a retry. */
export function useDescription(run: RunView, agent: AgentState) {
  const now = useNow(agent.activity?.kind === 'delayed');
  return describeAgent(useWithPendingStop(agent), {
    asks: run.prompts.find((prompt) => prompt.agent === agent.id)?.kind,
    after: predecessorNames(run.agents, agent),
    paused: run.summary.pause !== undefined,
    now,
  });
}

/** The agent, as stopping from the moment that the user stops it, its group or the whole run. */
export function useWithPendingStop(agent: AgentState): AgentState {
  const isAsked = useIsPending(({ method, params }) => method === 'command' && stops(params, agent));
  return isAsked && isUnfinished(agent.status) ? { ...agent, stopping: true } : agent;
}

export function stops(command: RunCommand, { id, group }: AgentState): boolean {
  if (command.type === 'stopGroup') return command.agent === group?.id;
  return command.type === 'stop' && (command.agent ?? id) === id;
}
