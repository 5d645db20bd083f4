import type { Usage } from './usage';

/** What the engine saw an agent and its subtree do, whatever they say of it. */
export interface Receipt {
  /** Written by file tools. Paths are relative to the checkout. */
  files: { path: string; added: number; removed: number }[];
  /** The latest, oldest first. */
  commands: { text: string; exitCode: number | null; agent: string }[];
  earlierCommands: number;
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
