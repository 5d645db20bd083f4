import type { Activity } from '../../protocol/events';
import type { Rule } from '../../protocol/rules';
import type { RunState } from '../../protocol/state';
import type { Secrets } from '../../secrets/secrets';
import type { RunPaths } from '../journal/run-paths';
import type { AgentRecord } from './agent-record';
import type { ClaimLog } from './claim-log';
import type { EngineState } from './engine-state';
import type { Host } from './host';
import type { Ledger } from './ledger';

/** One run's state and its ledger. It holds no services: `wireServices` hands each service the ones that it calls. */
export interface RunContext {
  host: Host;
  paths: RunPaths;
  ledger: Ledger;
  state: RunState;
  engineState: EngineState;
  /** The values that are masked. */
  secrets: Secrets;
  /** The files that this run and others in the same folder hold. */
  claimLog: ClaimLog;
  /** The rules that the user has allowed for every run in this folder. */
  savedGrants: Rule[];
}

/** One agent at work. The signal aborts when the agent is stopped or the run is closed. */
export interface AgentContext {
  run: RunContext;
  id: string;
  signal: AbortSignal;
}

/** The engine's record of the agent that is at work. */
export function recordOf({ run, id }: AgentContext): AgentRecord {
  return run.engineState.of(id);
}

/** Journals what the agent is spending its time on, for the tree to show. */
export function showActivity({ run, id }: AgentContext, activity: Activity): void {
  run.ledger.emit({ type: 'agent.activity', agent: id, activity });
}
