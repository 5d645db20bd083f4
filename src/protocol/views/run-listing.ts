import type { Driver, EndStatus } from '../events';
import { formatCost, noUsage, type Usage } from '../usage';
import { plural } from './format';

/** One row of a folder's history. */
export type RunListing =
  | {
      id: string;
      status: EndStatus | 'running' | 'paused' | 'interrupted';
      goal: string;
      startedAt: number;
      agents: number;
      usage: Usage;
      /** For a rerun, the dollars of `usage` that the earlier run spent. */
      carriedCost?: number;
      /** The run's size on disk, without the checkpoints and worktrees. */
      bytes: number;
      /** The client through which the run goes on, if one started it. */
      drivenBy?: Driver;
    }
  | { id: string; status: 'unreadable'; problem: string };

/** A run's cost, and the part that another row of the list has too. */
export function formatListedCost({ usage, carriedCost }: { usage: Usage; carriedCost?: number }): string {
  const carried = carriedCost ? ` (${formatCost({ ...noUsage(), cost: carriedCost })} before the rerun)` : '';
  return formatCost(usage) + carried;
}

export function formatBytes(bytes: number): string {
  if (bytes < 999_500) return `${Math.ceil(bytes / 1000)} kB`;
  return bytes < 999_500_000 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function countRuns(count: number): string {
  return plural(count, 'run');
}

export function bytesOfRuns(runs: RunListing[]): number {
  return runs.reduce((sum, run) => sum + (run.status === 'unreadable' ? 0 : run.bytes), 0);
}
