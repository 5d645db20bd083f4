import type { Host } from '../engine';
import type { GatewayOptions } from '../models/gateway';

/** What is checked: a host, with the options of its gateway in place of one that runs have already used. */
export interface Setup extends Omit<Host, 'models'> {
  gateway: GatewayOptions;
  signal: AbortSignal;
}
