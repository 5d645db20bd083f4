import type { Run } from '../../engine/run';
import { agentOf, isActive, ROOT } from '../../protocol/state';

/** Its root has not ended. It may be paused. */
export function isAtWork({ state }: Run): boolean {
  return isActive(agentOf(state, ROOT).status);
}

/** Its background commands that still run, which they may after the final report. */
export function runningCommands({ state }: Run): string[] {
  return [...state.processes.values()].filter(({ running }) => running).map(({ command }) => command);
}
