import type { RunState } from '../protocol/state';
import type { Commands } from './commands';
import type { Host } from './host';
import type { Ledger } from './ledger';
import type { Lifecycle } from './lifecycle';
import type { Memory } from './memory';
import type { Profiles } from './profiles';
import type { Prompts } from './prompts';
import type { RunPaths } from './run-paths';
import type { Secrets } from './secrets/secrets';
import type { Spending } from './spending';
import type { Toolbox } from './toolbox';

/** The parts of one run, as they see each other. */
export interface Engine {
  host: Host;
  paths: RunPaths;
  ledger: Ledger;
  state: RunState;
  memory: Memory;
  toolbox: Toolbox;
  profiles: Profiles;
  lifecycle: Lifecycle;
  prompts: Prompts;
  commands: Commands;
  spending: Spending;
  secrets: Secrets;
}

/** One agent at work. The signal aborts when it is stopped or the run is closed. */
export interface Actor {
  engine: Engine;
  id: string;
  signal: AbortSignal;
}
