import Anthropic from '@anthropic-ai/sdk';
import type { Endpoint } from '../endpoint';
import type { Adapter } from '../provider';
import { AnthropicReply } from './anthropic-reply';
import { anthropicBody } from './anthropic-request';
import { fromResponse, readEvents } from './event-stream';
import { asFailure } from './failures';
import { CLIENT_OPTIONS } from './wire';

export function anthropic({ name, address, key }: Endpoint): Adapter {
  const baseURL = address?.replace(/\/v1(\/messages)?\/?$/, '');
  const client = new Anthropic({ ...CLIENT_OPTIONS, baseURL, apiKey: key, authToken: null });
  return {
    async complete(request, options) {
      const reply = new AnthropicReply(options.onText);
      const pending = client.post('/v1/messages', { body: anthropicBody(request), signal: options.signal });
      await readEvents(pending.asResponse().then(fromResponse), reply, options);
      return reply.result(name);
    },
    async listModels(signal) {
      try {
        const { data } = await client.models.list({ limit: 1000 }, { signal });
        return data.map(({ id }) => id);
      } catch (error) {
        throw asFailure(error);
      }
    },
  };
}
