import type { Endpoint } from './endpoint';
import type { Provider } from './provider';

/** A provider and its time limits, as the settings stand for one attempt. */
export interface Route {
  provider: Provider;
  /** The endpoint is absent for a provider of the host's, which words its own errors. */
  endpoint?: Endpoint;
  stallMs: number;
  outageMs: number;
}
