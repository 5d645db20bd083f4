import type { ChangedFile } from '../receipt';

export interface LaterRun {
  id: string;
  goal: string;
}

/** A `ChangedFile` that only tells whether each side exists. */
export type FileOutline = Omit<ChangedFile, 'before' | 'after'> & { before: boolean; after: boolean };

export interface CheckpointView<File = ChangedFile> {
  /** All that differs from the checkpoint, whoever changed it. Restoring takes back exactly these. */
  files: File[];
  /** Files that differ too, but that restoring leaves, since the checkpoint lacks what they may hold. */
  kept?: string[];
  /** With `kept`: files and folders that the checkpoint left out, and that are gone or were emptied. */
  lost?: string[];
  /** Other runs whose work is among `files`. */
  laterRuns?: LaterRun[];
  /** What the user is to read of `laterRuns`, `kept` and `lost` before restoring, a paragraph each. */
  notes?: string[];
  /** Whether there is a restore to undo. */
  restored: boolean;
}
