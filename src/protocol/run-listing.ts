import type { EndStatus } from './events';
import type { Usage } from './usage';

/** One row of a folder's history. */
export type RunListing =
  | {
      id: string;
      status: EndStatus | 'running' | 'interrupted';
      goal: string;
      startedAt: number;
      agents: number;
      usage: Usage;
    }
  | { id: string; status: 'unreadable'; problem: string };
