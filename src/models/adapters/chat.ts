import type { Endpoint } from '../endpoint';
import { ModelError } from '../errors';
import type { Adapter, ProviderReply, ProviderRequest, StreamOptions } from '../provider';
import { withSchemaCalls } from '../schema-calls';
import { ChatReply, malformedCall } from './chat-reply';
import { chatBody, type Dialect } from './chat-request';
import { readEvents } from './event-stream';
import { OpenAiClient } from './openai-client';

export function chatCompletions(endpoint: Endpoint): Adapter {
  const client = new OpenAiClient(endpoint);
  let dialect: Dialect = { ...endpoint.preset.quirks };

  async function complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    const used = dialect;
    const reply = new ChatReply(options.onText);
    try {
      await readEvents(client.stream('/chat/completions', chatBody(request, used), options.signal), reply, options);
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind !== 'request') throw error;
      if (error.details.code?.includes('tool_use_failed')) return malformedCall(error);
      const lesson = lessonOf(error.message, used);
      if (!lesson) throw error;
      dialect = { ...dialect, ...lesson };
      return complete(request, options);
    }
    return reply.result(endpoint.name, used, request.maxOutputTokens);
  }

  const isSelfHosted = endpoint.preset.windowSetting !== undefined;
  return { complete: withSchemaCalls(complete, isSelfHosted), listModels: (signal) => client.listModels(signal) };
}

/** An unknown server says which of the disputed fields it refuses or demands. */
function lessonOf(complaint: string, used: Dialect): Dialect | undefined {
  if (!used.noStreamOptions && complaint.includes('stream_options')) return { noStreamOptions: true };
  if (!used.maxCompletionTokens && /use .?max_completion_tokens/i.test(complaint)) return { maxCompletionTokens: true };
  if (!used.replays && /reasoning_content.*must be passed back/.test(complaint))
    return { replays: 'reasoning_content' };
  return undefined;
}
