// A module of its own, so that undici loads only when there is a proxy.
import http, { type ClientRequestArgs } from 'node:http';
import https from 'node:https';
import { isIPv6 } from 'node:net';
import type { Duplex } from 'node:stream';
import { Client, EnvHttpProxyAgent, setGlobalDispatcher } from 'undici';

/** A proxy that never answers would keep the command from exiting. */
const TUNNEL_TIMEOUT_MS = 10_000;

interface Proxies {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Routes `fetch`, and the global agents that model requests use, through the proxies. */
export function sendThroughProxy(proxies: Proxies): void {
  const { httpProxy, httpsProxy, noProxy } = proxies;
  setGlobalDispatcher(new EnvHttpProxyAgent(proxies));
  if (httpProxy) tunnelThrough(new URL(httpProxy), http.globalAgent, noProxy);
  tunnelThrough(new URL(httpsProxy || httpProxy), https.globalAgent, noProxy);
}

/** Makes an agent open each connection as a tunnel. Pooling and the certificate check stay the agent's own. */
function tunnelThrough(proxy: URL, agent: http.Agent, noProxy: string): void {
  const createConnection = agent.createConnection.bind(agent);
  agent.createConnection = (options, done) => {
    const host = isIPv6(options.host ?? '') ? `[${options.host}]` : String(options.host);
    if (isExempt(host, Number(options.port), noProxy)) return createConnection(options, done);
    const secure = (socket: Duplex) => createConnection({ ...options, socket } as ClientRequestArgs) as Duplex;
    openTunnel(proxy, `${host}:${options.port}`)
      .then((socket) => done?.(null, agent instanceof https.Agent ? secure(socket) : socket))
      .catch(done as (error: Error) => void);
    return undefined;
  };
}

async function openTunnel({ origin, username, password }: URL, authority: string): Promise<Duplex> {
  const login = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`).toString('base64');
  const headers = { host: authority, ...(username && { 'proxy-authorization': `Basic ${login}` }) };
  const { statusCode, socket } = await new Client(origin, { headersTimeout: TUNNEL_TIMEOUT_MS }).connect({
    path: authority,
    headers,
  });
  if (statusCode === 200) return socket;
  socket.on('error', () => undefined).destroy();
  throw new Error(`Proxy response (${statusCode})`);
}

/** Reads NO_PROXY as undici does for `fetch`: an entry covers its subdomains, and may name a port. */
export function isExempt(host: string, port: number, noProxy: string): boolean {
  return noProxy.split(/[,\s]+/).some((entry) => {
    const [, name, ownPort = port] = /^(?:\*?\.)?(.+?)(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
    return name !== undefined && Number(ownPort) === port && `.${host}`.endsWith(`.${name}`);
  });
}
