import type { RunEvent, StreamEvent } from '../../protocol/events';
import { pathOf, type RunState } from '../../protocol/state';
import { formatProgress } from '../../protocol/todos';

const LONGEST_LINE = 200;

/** The line of progress for an event, if it deserves one. */
export function progressLine(event: RunEvent | StreamEvent, state: RunState): string | undefined {
  const about = (agent: string, text: string) =>
    `[${pathOf(state, agent)}] ${text.split('\n')[0]?.slice(0, LONGEST_LINE)}`;
  switch (event.type) {
    case 'agent.created':
      return about(event.agent, `${event.after ? 'lined up' : 'started'} as ${event.agent}: ${event.task.text}`);
    case 'agent.activity': {
      const { activity } = event;
      if (activity.kind === 'tool') return about(event.agent, activity.label);
      if (activity.kind !== 'delayed' || !activity.until) return undefined;
      return about(event.agent, `${activity.reason}, retrying in ${Math.ceil((activity.until - event.at) / 1000)} s`);
    }
    case 'tool.finished': {
      const { isError, command, text } = event.result;
      return isError ? about(event.agent, command ? `exit code ${command.exitCode ?? 'none'}` : text) : undefined;
    }
    case 'todos.written':
      return about(event.agent, `checklist: ${formatProgress(event.todos)}`);
    case 'agent.note':
      return `[${pathOf(state, event.agent)}] ${event.text}`;
    case 'agent.ended':
      return about(event.agent, event.status === 'done' ? 'done' : `${event.status}: ${event.text}`);
    default:
      return undefined;
  }
}
