import { Refusal } from '../protocol/errors';
import type { Environment } from '../workspace/storage';
import { endpointOf, loadAdapter, whatIsMissing } from './endpoint';
import { ModelError } from './errors';
import { explain } from './explain';
import { versionOf } from './model-family';
import type { Adapter } from './provider';
import type { ModelSettings } from './settings';

const LISTING_SECONDS = 20;
/** A local server may have to load the model first. */
const TEST_SECONDS = 120;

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
  baseUrl?: string;
  key?: string;
  env: Environment;
}

/** The names of the provider's chat models. Empty when it cannot list them. */
export function listModels(connection: Connection, signal?: AbortSignal): Promise<string[]> {
  return connect(connection, { seconds: LISTING_SECONDS, signal }, async (adapter, limited) => {
    const names = await adapter.listModels(limited).catch((error: unknown) => {
      if (error instanceof ModelError && error.kind === 'request') return [];
      throw error;
    });
    const usable = names.filter((name) => !NOT_FOR_AGENTS.test(name));
    return [...new Set(usable.length > 0 ? usable : names)];
  });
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

/** One small request. It offers a tool, since a model that takes none is of no use to an agent. */
export async function testModel(connection: Connection, model: string, signal?: AbortSignal): Promise<void> {
  const parameters = { type: 'object', properties: { word: { type: 'string' } } };
  const request = {
    model,
    system: 'This is a connection test.',
    tools: [{ name: 'Echo', description: 'Repeats a word.', parameters }],
    messages: [{ role: 'user', text: 'Reply with OK.' } as const],
    maxOutputTokens: 64,
  };
  await connect(connection, { seconds: TEST_SECONDS, signal, model }, (adapter, limited) =>
    adapter.complete(request, { signal: limited, onText: () => undefined }),
  );
}

async function connect<Result>(
  { provider, baseUrl, key, env }: Connection,
  { seconds, signal, model }: { seconds: number; signal?: AbortSignal; model?: string },
  use: (adapter: Adapter, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const endpoint = endpointOf(provider, { base_url: baseUrl?.trim() || undefined }, env, key);
  const missing = whatIsMissing(endpoint);
  if (missing) throw new Refusal(missing);
  const timeout = AbortSignal.timeout(seconds * 1000);
  try {
    return await use(await loadAdapter(endpoint), signal ? AbortSignal.any([signal, timeout]) : timeout);
  } catch (error) {
    signal?.throwIfAborted();
    const failure = timeout.aborted
      ? new ModelError('transient', `no answer in ${seconds} s`, { unreachable: true })
      : error;
    throw failure instanceof ModelError ? new Refusal(explain(failure, endpoint, model).message) : failure;
  }
}
