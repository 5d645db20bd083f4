import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { messageOf, Refusal } from '../protocol/errors';
import type { RunEvent } from '../protocol/events';
import type { RunListing } from '../protocol/run-listing';
import { agentOf, isActive, ROOT } from '../protocol/state';
import { killOrphans } from '../workspace/orphans';
import { lockHolder } from '../workspace/process-lock';
import { endLeftCommands } from './host-command';
import { readJournal } from './journal';
import { Folded } from './ledger';
import { runPaths, runsFolder, type Location, type RunPaths } from './run-paths';
import { snapshotsOf, sweepWorktrees } from './worktree-paths';

/** Newest first. */
export function runIds(location: Location): string[] {
  const folder = runsFolder(location);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names
    .filter((id) => existsSync(runPaths(location, id).journal))
    .sort()
    .reverse();
}

/** The run with this id, or the folder's latest. */
export function findRun(location: Location, wanted: string | undefined): string {
  const id = runIds(location).find((candidate) => wanted === undefined || candidate === wanted);
  if (id) return id;
  throw new Refusal(
    wanted === undefined ? 'This folder has no runs.' : `This folder has no run ${wanted}. \`swarm runs\` lists them.`,
  );
}

export function replay(paths: RunPaths): { folded: Folded; events: RunEvent[]; length: number } {
  const { events, length } = readJournal(paths.journal);
  const folded = new Folded();
  for (const [index, event] of events.entries()) {
    try {
      folded.apply(event);
    } catch (error) {
      throw new Refusal(
        `${paths.journal} is damaged at event ${index + 1}, and was left as it is. ${messageOf(error)}`,
      );
    }
  }
  if (!folded.state.agents.has(ROOT)) throw new Refusal(`Run ${paths.id} ended before it had begun. Start it anew.`);
  return { folded, events, length };
}

/** Reads a run without opening it, also while another process drives it. */
export function readRun(location: Location, id: string): { folded: Folded; events: RunEvent[] } {
  return replay(runPaths(location, findRun(location, id)));
}

export function describeRun(location: Location, id: string): RunListing {
  const paths = runPaths(location, id);
  try {
    const { state } = replay(paths).folded;
    const { status, subtreeUsage: usage } = agentOf(state, ROOT);
    const unfinished = lockHolder(paths.lock) === undefined ? 'interrupted' : 'running';
    const { goal, startedAt } = state.summary;
    return { id, goal, startedAt, status: isActive(status) ? unfinished : status, agents: state.agents.size, usage };
  } catch (error) {
    return { id, status: 'unreadable', problem: messageOf(error) };
  }
}

/** Returns the run's worktrees that hold unmerged work. They are kept. */
export async function deleteRun(location: Location, id: string): Promise<string[]> {
  const paths = runPaths(location, findRun(location, id));
  if (lockHolder(paths.lock) !== undefined) throw new Refusal(`Run ${id} is open. Close it first.`);
  await killOrphans(paths.processes);
  await Promise.all([paths.root, paths.temp].map((folder) => rm(folder, { recursive: true, force: true })));
  const snapshots = snapshotsOf({ host: location, paths });
  await (runIds(location).length > 0 ? snapshots.release() : snapshots.remove());
  return sweepWorktrees(location, paths);
}

/** Ends the processes that crashed runs of this folder left behind. */
export async function endOrphans(location: Location): Promise<void> {
  await endLeftCommands(location);
  const all = runIds(location).map((id) => runPaths(location, id));
  const withProcesses = all.filter(({ processes }) => existsSync(processes) && readdirSync(processes).length > 0);
  await Promise.all(
    withProcesses.filter(({ lock }) => lockHolder(lock) === undefined).map(({ processes }) => killOrphans(processes)),
  );
}
