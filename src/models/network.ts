import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/storage';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';

let direct = false;

/** Whether requests may do without `fetch`. Never in VS Code, whose own `fetch` follows the editor's proxy settings. */
export function isDirect(): boolean {
  return direct;
}

/** For the command line. Makes `fetch` follow HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own ignores. */
export async function setUpNetwork(env: Environment): Promise<void> {
  const read = (name: string) => env[name.toLowerCase()] || env[name];
  const [httpProxy = '', httpsProxy = ''] = ['HTTP_PROXY', 'HTTPS_PROXY']
    .map(read)
    .map((address) => (address && !address.includes('://') ? `http://${address}` : address));
  const exempt = read('NO_PROXY')?.trim() ?? '';
  direct = (!httpProxy && !httpsProxy) || exempt === '*';
  if (direct) return;
  if (![httpProxy, httpsProxy].every((address) => !address || (URL.canParse(address) && /^https?:/i.test(address)))) {
    throw new Refusal('HTTPS_PROXY or HTTP_PROXY is not the address of an HTTP proxy. Write it as http://HOST:PORT.');
  }
  const { sendThroughProxy } = await import('./proxy-agent');
  sendThroughProxy({ httpProxy, httpsProxy, noProxy: `${LOOPBACK},${exempt}` });
}
