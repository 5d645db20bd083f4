import type { Usage } from './usage';

export interface RanCommand {
  text: string;
  /** Null when it was killed. */
  exitCode: number | null;
  agent: string;
}

/** What the engine saw an agent and its subtree do, whatever they say of it. */
export interface Receipt {
  /** Written by file tools, or merged from a worktree. Paths are relative to the checkout. */
  files: { path: string; added: number; removed: number }[];
  /** The latest, oldest first. */
  commands: RanCommand[];
  earlierCommands: number;
  /** Each agent's last test command, where that failed and has not passed since. */
  failedTests?: RanCommand[];
  /** The worktrees that are not merged. */
  unmerged?: { agent: string; path: string }[];
  usage: Usage;
}

/** One file in a Changes view. `before` and `after` are paths of stored copies; one is absent where there was no file. */
export interface ChangedFile {
  path: string;
  before?: string;
  after?: string;
  added: number;
  removed: number;
}
