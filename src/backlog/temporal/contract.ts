import type { Usage } from '../../protocol/usage';

// All that passes through Temporal. Requests, reports and code go through the git remote, as parcels.

/** Names one stage's parcel. */
export interface Job {
  id: string;
  /** Tells this sending of the stage from an earlier one. */
  nonce: string;
  /** Opens this one parcel, for someone who can also read the git remote. */
  seal: string;
  /** A role, or `check`. */
  stage: string;
  /** How long a worker may be silent before the stage goes to another. */
  silenceSeconds: number;
}

export interface Activities {
  /** Returns a word or two, such as `pass`. The report is in the parcel. */
  stage(job: Job): Promise<string>;
}

/** By run, what a stage has used. It has one run for each worker that has tried it. */
export type Runs = Record<string, Usage>;

/** A worker's heartbeat. */
export interface Progress {
  worker: string;
  runs: Runs;
}

/** What the driver allows all the workers together. 0 lifts a cap. */
export interface FleetCaps {
  /** Names one session of the autopilot. A new key starts the count again. */
  sessionKey: string;
  cost: number;
  tokens: number;
  /** When the cap on hours is reached. */
  endsAt: number;
  /** Why nothing more may be spent. */
  halt?: { message: string; why: 'stopped' | 'cap' };
}

export interface Ledger {
  limits?: FleetCaps;
  runs: Record<string, { job: string; usage: Usage }>;
}

/** The ledger, for the worker of one job. */
export interface SpendingReport {
  limits: FleetCaps | undefined;
  total: Usage;
  own: Runs;
}

export const RUN_STAGE = 'runStage';
export const STOP = 'stop';
export const FINISH = 'finish';
export const SET_LIMITS = 'setLimits';
export const SPEND = 'spend';
export const STANDING = 'standing';

export const workflowId = (taskQueue: string, name: string) => `${taskQueue}/${name}`;
export const ledgerId = (taskQueue: string) => workflowId(taskQueue, 'spending');

/** The driver learns from the server's list of pollers how much room there is. */
export const identityOf = (name: string, slots: number) => `${name} slots=${slots}`;
export const slotsIn = (identity: string) => Number(/ slots=(\d+)$/.exec(identity)?.[1] ?? 0);
