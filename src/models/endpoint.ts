import type { Environment } from '../workspace/paths/storage';
import { keyFromEnvironment } from './keys';
import { isPresetId, PRESETS, type Preset } from './presets';
import { familyOf, type Family } from './schemas/families';
import type { ProviderSettings } from './settings';

/** A provider's address, API and credentials. */
export interface Endpoint {
  name: string;
  label: string;
  preset: Preset;
  address?: string;
  key?: string;
  /** The variable to name when the key is missing or wrong. */
  keyVariable?: string;
  workspace?: string;
  /** Extra request headers, with names in lower case. */
  headers: Record<string, string>;
}

export function splitModel(model: string): [provider: string, name: string] {
  const slash = model.indexOf('/');
  return slash < 0 ? ['', model] : [model.slice(0, slash).toLowerCase(), model.slice(slash + 1)];
}

/**
 * Builds a provider's endpoint. A preset's variables apply only to the provider of that name, so no other gets its key.
 */
export function endpointOf(name: string, settings: ProviderSettings, env: Environment, storedKey?: string): Endpoint {
  const named = isPresetId(name) ? PRESETS[name] : undefined;
  const preset = settings.type ? PRESETS[settings.type] : (named ?? PRESETS.custom);
  const { api_key_env: variable } = settings;
  return {
    name,
    label: named && name !== 'custom' ? named.label : `The provider "${name}"`,
    preset,
    address: settings.base_url ?? ((named?.addressVariable && env[named.addressVariable]?.trim()) || preset.address),
    key: storedKey?.trim() || (variable ? env[variable]?.trim() : keyFromEnvironment(name, env)) || undefined,
    keyVariable: variable ?? named?.keyVariables[0],
    workspace: settings.workspace_id ?? ((name === 'anthropic' && env.ANTHROPIC_WORKSPACE_ID?.trim()) || undefined),
    headers: headersFromEnvironment(name, preset, env),
  };
}

/** What the user must supply before any request can be made. */
export function whatIsMissing({ name, label, preset, address, key, keyVariable }: Endpoint): string | undefined {
  if (!address)
    return `${label} has no address. Set providers.${name}.base_url in ~/.swarm/config.yaml, or pass --base-url.`;
  if (!URL.canParse(address) || !/^https?:/i.test(address))
    return `${label} needs an address that starts with http:// or https://.`;
  if (key && /[^ -~]/.test(key))
    return `${label} has a key with a line break or a character that no key has. Copy it again.`;
  if (key || !preset.needsKey) return undefined;
  return `${label} needs a key. Set ${keyVariable ?? `providers.${name}.api_key_env`}, or enter it in Swarm's model set-up.`;
}

/** The family whose schema rules apply: the provider's own, or else the one that the model's name suggests. */
export function familyAt({ preset }: Endpoint, model: string): Family {
  return preset.family ?? familyOf(model);
}

/** The headers that OpenAI's and Anthropic's own SDKs take from the environment, such as for a company's gateway. */
function headersFromEnvironment(name: string, preset: Preset, env: Environment): Record<string, string> {
  const lines = preset.api === 'anthropic' ? [env.ANTHROPIC_CUSTOM_HEADERS ?? ''] : [];
  if (name === 'openai') {
    const { OPENAI_ORG_ID: organization = '', OPENAI_PROJECT_ID: project = '', OPENAI_CUSTOM_HEADERS: custom } = env;
    lines.push(`openai-organization: ${organization}`, `openai-project: ${project}`, custom ?? '');
  }
  const fields = [...lines.join('\n').matchAll(/^([^:\n]+):(.*\S)/gm)];
  return Object.fromEntries(fields.map(([, field = '', value = '']) => [field.trim().toLowerCase(), value.trim()]));
}
