import type { Run } from '../../engine';

/** Its background commands that still run, which they may after the final report. */
export function runningCommands({ state }: Run): string[] {
  return [...state.processes.values()].filter(({ running }) => running).map(({ command }) => command);
}
