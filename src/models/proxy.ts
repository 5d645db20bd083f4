import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/storage';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';

/**
 * Makes `fetch` follow HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own ignores. For the command line only:
 * VS Code gives its extensions a `fetch` that follows the editor's proxy settings.
 */
export async function useProxyFrom(env: Environment): Promise<void> {
  const read = (name: string) => env[name.toLowerCase()] || env[name];
  const [httpProxy = '', httpsProxy = ''] = ['HTTP_PROXY', 'HTTPS_PROXY']
    .map(read)
    .map((address) => (address && !address.includes('://') ? `http://${address}` : address));
  const exempt = read('NO_PROXY')?.trim() ?? '';
  if ((!httpProxy && !httpsProxy) || exempt === '*') return;
  if (![httpProxy, httpsProxy].every((address) => !address || URL.canParse(address))) {
    throw new Refusal('HTTPS_PROXY or HTTP_PROXY is not an address. Write it as http://HOST:PORT.');
  }
  const { sendThroughProxy } = await import('./proxy-agent');
  sendThroughProxy({ httpProxy, httpsProxy, noProxy: `${LOOPBACK},${exempt}` });
}
