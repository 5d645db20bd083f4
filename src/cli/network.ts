import { setDirect } from '../models/network';
import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/paths/storage';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';

/** Makes `fetch` follow HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own ignores. */
export async function setUpNetwork(env: Environment): Promise<void> {
  const read = (name: string) => env[name.toLowerCase()] || env[name];
  const [httpProxy = '', httpsProxy = ''] = ['HTTP_PROXY', 'HTTPS_PROXY']
    .map(read)
    .map((address) => (address && !address.includes('://') ? `http://${address}` : address));
  const exempt = read('NO_PROXY')?.trim() ?? '';
  if ((!httpProxy && !httpsProxy) || exempt === '*') return setDirect(true);
  if (![httpProxy, httpsProxy].every((address) => !address || (URL.canParse(address) && /^https?:/i.test(address)))) {
    throw new Refusal('HTTPS_PROXY or HTTP_PROXY is not the address of an HTTP proxy. Write it as http://HOST:PORT.');
  }
  const { sendThroughProxy } = await import('./proxy-agent');
  sendThroughProxy({ httpProxy, httpsProxy, noProxy: `${LOOPBACK},${exempt}` });
}
