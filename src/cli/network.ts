import http from 'node:http';
import https from 'node:https';
import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/paths/storage';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';
/** Node's default keeps 256 idle connections, so a larger swarm would open new ones at every turn. */
const POOL = { keepAlive: true, maxFreeSockets: Infinity };

/** Makes all requests follow HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node ignores. */
export async function setUpNetwork(env: Environment): Promise<void> {
  http.globalAgent = new http.Agent(POOL);
  https.globalAgent = new https.Agent(POOL);
  const read = (name: string) => env[name.toLowerCase()] || env[name];
  const [httpProxy = '', httpsProxy = ''] = ['HTTP_PROXY', 'HTTPS_PROXY']
    .map(read)
    .map((address) => (address && !address.includes('://') ? `http://${address}` : address));
  const exempt = read('NO_PROXY')?.trim() ?? '';
  if ((!httpProxy && !httpsProxy) || exempt === '*') return;
  if (![httpProxy, httpsProxy].every((address) => !address || (URL.canParse(address) && /^https?:/i.test(address)))) {
    throw new Refusal('HTTPS_PROXY or HTTP_PROXY is not the address of an HTTP proxy. Write it as http://HOST:PORT.');
  }
  const { sendThroughProxy } = await import('./proxy-agent');
  sendThroughProxy({ httpProxy, httpsProxy, noProxy: `${LOOPBACK},${exempt}` });
}
