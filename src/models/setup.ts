import { timeoutSignal } from '../protocol/abort';
import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/paths/storage';
import { loadAdapter } from './adapters';
import { endpointOf, whatIsMissing } from './endpoint';
import { ModelError } from './errors';
import { explain } from './explain';
import { versionOf } from './model-family';
import type { ModelSettings, ProviderSettings } from './settings';

const LISTING_SECONDS = 20;

const NOT_FOR_AGENTS =
  /embed|whisper|tts|transcribe|audio|realtime|-live|image|dall-e|sora|veo|moderation|guard|rerank|ocr|search|babbage|davinci|:batch/i;

/** For each tier, the families to try in order. Within a family the highest version wins. */
const FAMILIES = {
  model: [
    /claude.*sonnet/,
    /gpt-[\d.]+(-sol)?$/,
    /gemini-[\d.]+-flash$/,
    /deepseek.*(flash|chat)/,
    /mistral-medium/,
    /gpt-oss-120b/,
    /coder|devstral/,
  ],
  fast_model: [/claude.*haiku/, /gpt-[\d.]+-(mini|luna)$/, /gemini-[\d.]+-flash-lite$/, /mistral-small/, /gpt-oss-20b/],
  strong_model: [
    /claude.*opus[\d.-]*$/,
    /gpt-[\d.]+-astra$/,
    /gemini-[\d.]+-(pro|argon)(-preview)?$/,
    /deepseek.*(pro|reasoner)/,
    /mistral-large/,
  ],
};

/** What the user has entered so far. The preset and the environment fill in the rest. */
export interface Connection {
  provider: string;
  type?: ProviderSettings['type'];
  baseUrl?: string;
  key?: string;
  env: Environment;
}

/** The names of the provider's chat models. Empty when it cannot list them. */
export async function listModels(
  { provider, type, baseUrl, key, env }: Connection,
  signal?: AbortSignal,
): Promise<string[]> {
  const endpoint = endpointOf(provider, { type, base_url: baseUrl?.trim() || undefined }, env, key);
  const missing = whatIsMissing(endpoint);
  if (missing) throw new Refusal(missing);
  const timeout = timeoutSignal(LISTING_SECONDS * 1000);
  try {
    const names = await (await loadAdapter(endpoint)).listModels(signal ? AbortSignal.any([signal, timeout]) : timeout);
    const usable = names.filter((name) => !NOT_FOR_AGENTS.test(name));
    return [...new Set(usable.length > 0 ? usable : names)];
  } catch (error) {
    signal?.throwIfAborted();
    const failure = timeout.aborted
      ? new ModelError('transient', `no answer in ${LISTING_SECONDS} s`, { unreachable: true })
      : error;
    if (!(failure instanceof ModelError)) throw failure;
    if (failure.kind === 'request') return [];
    throw new Refusal(explain(failure, endpoint).message);
  }
}

/** A default, a fast and a strong model from a provider's list, as `provider/name`. */
export function suggestModels(provider: string, names: string[]): Pick<ModelSettings, keyof typeof FAMILIES> {
  const rank = (name: string) =>
    name.endsWith('-latest') && !/\d/.test(name) ? Number.MAX_VALUE : (versionOf(name) ?? 0);
  const newestFirst = names.toSorted((a, b) => rank(b) - rank(a) || a.length - b.length);
  const pick = (families: RegExp[]) =>
    families.map((family) => newestFirst.find((name) => family.test(name.toLowerCase()))).find(Boolean);
  const usual = pick(FAMILIES.model) ?? names[0];
  if (!usual) return {};
  return {
    model: `${provider}/${usual}`,
    fast_model: `${provider}/${pick(FAMILIES.fast_model) ?? usual}`,
    strong_model: `${provider}/${pick(FAMILIES.strong_model) ?? usual}`,
  };
}
