import type { RunEvent } from '../../src/protocol/events';
import type { Scratch } from '../support/scratch';

/** `team` is a coordinator with a budget, and `solo` is one `build` agent with none. */
export const SIDES = ['team', 'solo'] as const;
export type Side = (typeof SIDES)[number];

export const GROUPS = ['tuning', 'held-out', 'delegation', 'projects'] as const;

export interface Verdict {
  /** What must be true afterwards, by name. None of it rests on what an agent says. */
  checks: Record<string, boolean>;
  /** For a task that is judged by hidden tests. */
  tests?: { passed: number; total: number };
}

export interface Task {
  name: string;
  group: (typeof GROUPS)[number];
  prompt: string;
  /** The team's. */
  budget: number;
  minutes: number;
  tokens: number;
  needsStrongModel?: boolean;
  /** Fills the project folder. Returns any configuration that the run needs. */
  prepare: (scratch: Scratch) => Promise<object | undefined>;
  judge: (scratch: Scratch, events: RunEvent[]) => Promise<Verdict>;
}

/** A task about delegation says who does the work, so one agent cannot pass it. */
export const sidesOf = (task: Task): readonly Side[] => (task.group === 'delegation' ? ['team'] : SIDES);
