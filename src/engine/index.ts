// The engine's entry for driving runs. `history` is the other, so that reading stored runs does not load the loop.

export type { Host } from './core/host';
export type { Listener } from './core/ledger';
export type { Changes } from './core/projections';
export { probeServer, rootDefinition, rootProfile } from './dry-run';
export type { NewRun } from './new-run';
export { openRun, previewRestore, type PastRun } from './open-run';
export type { Run } from './run';
