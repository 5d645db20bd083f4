import type { Access } from '../permissions/access';
import type { ChangedFile } from '../protocol/receipt';
import type { Actor, Engine } from './engine';

export interface CheckpointView {
  files: ChangedFile[];
  restored: boolean;
}

export const checkpointBefore: (actor: Actor, accesses?: Access[]) => Promise<void> | undefined = () => undefined;
export const viewCheckpoint: (engine: Engine) => Promise<CheckpointView> = () =>
  Promise.resolve({ files: [], restored: false });
export const restoreCheckpoint: (engine: Engine) => Promise<void> = () => Promise.resolve();
export const undoRestore: (engine: Engine) => Promise<void> = () => Promise.resolve();
