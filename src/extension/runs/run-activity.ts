import type { Run } from '../../engine';

/** The run's background commands that are still running, as they may be after the final report. */
export function runningCommands({ state }: Run): string[] {
  return [...state.processes.values()].filter(({ running }) => running).map(({ command }) => command);
}
