// A module of its own, so that undici loads only when there is a proxy.
import { EnvHttpProxyAgent, setGlobalDispatcher } from 'undici';

export function sendThroughProxy(options: EnvHttpProxyAgent.Options): void {
  setGlobalDispatcher(new EnvHttpProxyAgent(options));
}
