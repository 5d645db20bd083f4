import type Anthropic from '@anthropic-ai/sdk';
import type { Endpoint } from '../endpoint';
import { ModelError } from '../errors';
import type { Adapter, ProviderReply, ProviderRequest, StreamOptions } from '../provider';
import { AnthropicReply } from './anthropic-reply';
import { anthropicBody, type Features } from './anthropic-request';
import { readEvents } from './event-stream';
import { HttpClient } from './http';

/** The version of the API that the SDK's types describe. */
const API_VERSION = '2026-10-21';

/** The models with adaptive thinking, for when the list of models does not say. */
const THINKS_ADAPTIVELY = /claude-(opus|sonnet)-4[.-][6-9]\b|claude-[a-z]+-([5-9]|\d\d)\b/;

/** What an older model, or a gateway in front of the API, says of a field that it does not take. */
const REFUSALS: [keyof Features, RegExp][] = [
  ['eagerInput', /eager_input_streaming/],
  ['longCache', /\bttl\b/],
  ['showsThinking', /thinking.*display/],
  ['stopsThinking', /thinking.*disabled|disabled.*thinking/i],
  ['thinks', /adaptive|\bthinking: extra|not support thinking/i],
  ['effort', /output_config|effort/],
];

export function anthropic({ name, address = '', key, workspace, headers }: Endpoint): Adapter {
  const baseUrl = address.replace(/(\/v1(\/messages)?)?\/?$/, '');
  const http = new HttpClient({
    'anthropic-version': API_VERSION,
    ...(key && { authorization: `Bearer ${key}` }),
    ...headers,
    ...(workspace && { 'anthropic-workspace-id': workspace }),
  });
  const capabilities = new Map<string, Anthropic.ModelCapabilities | null>();
  const refused = new Map<string, Partial<Features>>();

  function featuresOf(model: string): Features {
    const { thinking, effort } = capabilities.get(model) ?? {};
    const thinks = thinking?.types?.adaptive?.supported ?? THINKS_ADAPTIVELY.test(model);
    return {
      thinks,
      stopsThinking: thinks && (thinking?.types?.disabled?.supported ?? true),
      effort: effort?.supported ?? true,
      showsThinking: true,
      eagerInput: true,
      longCache: true,
      ...refused.get(model),
    };
  }

  async function complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    const features = featuresOf(request.model);
    const reply = new AnthropicReply(options.onText);
    try {
      const pending = http.post(`${baseUrl}/v1/messages`, anthropicBody(request, features), options.signal);
      return reply.result(name, await readEvents(pending, reply, options));
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind !== 'request') throw error;
      const [feature] = REFUSALS.find(([one, sign]) => features[one] && sign.test(error.message)) ?? [];
      if (!feature) throw error;
      refused.set(request.model, { ...refused.get(request.model), [feature]: false });
      return complete(request, options);
    }
  }

  async function list(signal: AbortSignal): Promise<Anthropic.ModelInfo[]> {
    const page = await http.getJson(`${baseUrl}/v1/models?limit=1000`, signal);
    return (page as { data?: Anthropic.ModelInfo[] } | undefined)?.data ?? [];
  }

  return {
    complete,
    listModels: async (signal) => (await list(signal)).map(({ id }) => id),
    async describe(model, signal) {
      // An alias is listed under its dated name.
      const info = (await list(signal)).find(({ id }) => id === model || id.replace(/-\d{8}$/, '') === model);
      if (!info) return {};
      capabilities.set(model, info.capabilities);
      return { contextWindow: info.max_input_tokens || undefined, maxOutputTokens: info.max_tokens || undefined };
    },
  };
}
