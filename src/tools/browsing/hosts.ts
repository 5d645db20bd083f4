import type { Access } from '../../permissions/access';
import { Refusal } from '../../protocol/errors';

export const LOCAL_HOSTS = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'];

/** Reads an address that a model or a redirect gave. Refuses all but the web's, with `advice`, and any with a password. */
export function webAddress(url: string, { base, advice = '' }: { base?: URL; advice?: string } = {}): URL {
  const address = URL.parse(url, base?.href);
  if (!address || !/^https?:$/.test(address.protocol))
    throw new Refusal(`${url} is not an http or https address. ${advice}`.trimEnd());
  if (address.username || address.password) throw new Refusal('The address must not hold a user name or password.');
  return address;
}

/** `example.com.` is the same host as `example.com`, and must meet the same rules. */
export function hostOf(url: string): string {
  return URL.parse(url)?.hostname.replace(/\.$/, '') ?? '';
}

export function fetchAccess(host: string): Access {
  return { kind: 'named', subject: 'webfetch', target: host, free: false };
}

/** Letting a page reach a host. Beyond this machine the rules for `WebFetch` hold too. */
export function hostAccess(host: string): Access {
  const free = LOCAL_HOSTS.includes(host);
  return { kind: 'named', subject: 'browser', broader: free ? undefined : 'webfetch', target: host, free };
}
