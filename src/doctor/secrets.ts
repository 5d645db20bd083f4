import type { McpServer } from '../definitions/config/mcp-servers';
import { redact } from '../models/keys';
import { PRESETS } from '../models/presets';
import type { Setup } from './setup';

const SECRET_NAME = /key|token|secret|passw|credential|authorization|cookie/i;

/**
 * Returns a function that masks the set-up's secrets. Servers quote what they refuse, and reports get pasted into bug
 * trackers.
 */
export function redactorFor({ env, project, gateway }: Setup): (text: string) => string {
  const { providers } = gateway.settings();
  const secrets = [
    ...secretsAmong(Object.entries(env)),
    ...Object.values(providers).map(({ api_key_env: variable }) => variable && env[variable]),
    ...[...Object.keys(PRESETS), ...Object.keys(providers)].map((name) => gateway.storedKey?.(name.toLowerCase())),
    ...Object.values(providers).flatMap(({ base_url: address }) => secretsInUrl(address)),
    ...[...project().mcpServers.values()].flatMap(secretsOf),
  ];
  // Longest first, or one that holds another would be left in part.
  const sorted = secrets.flatMap((secret) => secret?.trim() || []).sort((a, b) => b.length - a.length);
  return (text) => sorted.reduce(redact, redact(text, undefined));
}

function secretsOf(server: McpServer): (string | undefined)[] {
  if ('url' in server) {
    // The last word, since a server may quote a token without its scheme.
    return [
      ...secretsInUrl(server.url),
      ...Object.values(server.headers).map((value) => value.trim().split(' ').at(-1)),
    ];
  }
  const flags = server.args.flatMap((arg, index): [string, string | undefined][] => {
    const [, name, value = server.args[index + 1]] = /^(-[\w-]+)(?:=(.*))?$/.exec(arg) ?? [];
    return name ? [[name, value]] : [];
  });
  return secretsAmong([...Object.entries(server.env), ...flags]);
}

function secretsInUrl(address = ''): (string | undefined)[] {
  return secretsAmong([...(URL.parse(address)?.searchParams ?? [])]);
}

function secretsAmong(named: [name: string, value: string | undefined][]): (string | undefined)[] {
  return named.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => value);
}
