import type { Environment } from '../workspace/paths/storage';
import { isPresetId, PRESETS } from './presets';
import type { ModelSettings } from './settings';

/** A shorter key is a placeholder, and redacting it would mangle messages. */
const SHORTEST_SECRET = 6;

export function keyFromEnvironment(provider: string, env: Environment): string | undefined {
  const variables = isPresetId(provider) ? PRESETS[provider].keyVariables : [];
  return variables.map((name) => env[name]?.trim()).find(Boolean);
}

/** The environment for commands that agents run. */
export function withoutProviderKeys(env: Environment, settings?: Pick<ModelSettings, 'providers'>): Environment {
  const hidden = new Set([
    ...Object.values(PRESETS).flatMap((preset) => preset.keyVariables),
    ...Object.values(settings?.providers ?? {}).map((provider) => provider.api_key_env?.toUpperCase()),
    'ANTHROPIC_AUTH_TOKEN',
    'OPENAI_ADMIN_KEY',
  ]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !hidden.has(name.toUpperCase())));
}

/** Removes a key from text. Servers quote the key that they refuse, whole or with its middle starred out. */
export function redact(text: string, key: string | undefined): string {
  const withoutKey = key && key.length >= SHORTEST_SECRET ? text.replaceAll(key, '[key]') : text;
  return withoutKey.replace(/\bsk-[\w*.-]{8,}/g, '[key]').replace(/(?<=:\/\/)[^\s/@]+@/g, '');
}
