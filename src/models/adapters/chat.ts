import type { Endpoint } from '../endpoint';
import { ModelError } from '../errors';
import type { Adapter, ProviderReply, ProviderRequest, StreamOptions } from '../provider';
import { describe } from './chat-listing';
import { ChatReply, malformedCall } from './chat-reply';
import { chatBody, type Dialect } from './chat-request';
import { readEvents } from './event-stream';
import { OpenAiClient } from './openai-client';
import { withSchemaCalls } from './schema-calls';
import { TaggedContent } from './think-tags';

export function chatCompletions(endpoint: Endpoint): Adapter {
  const client = new OpenAiClient(endpoint);
  let dialect: Dialect = { ...endpoint.preset.quirks };
  /** The models whose chat template opens the thinking tag for them. */
  const startThinking = new Set<string>();

  async function complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    const used = dialect;
    const reply = new ChatReply(new TaggedContent(options, startThinking.has(request.model)));
    try {
      const pending = client.stream('/chat/completions', chatBody(request, used), options.signal);
      const result = reply.result(endpoint.name, used, request, await readEvents(pending, reply, options));
      if (reply.startedThinking) startThinking.add(request.model);
      else if (!result.truncated) startThinking.delete(request.model);
      return result;
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind !== 'request') throw error;
      const isMalformed = error.details.code?.includes('tool_use_failed') && !/tool choice/i.test(error.message);
      if (isMalformed) return malformedCall(error);
      const correction = dialectFromRefusal(error.message, used);
      if (!correction) throw error;
      dialect = { ...dialect, ...correction };
      return complete(request, options);
    }
  }

  const isSelfHosted = endpoint.preset.windowSetting !== undefined;
  return {
    complete: withSchemaCalls(complete, isSelfHosted),
    listModels: (signal) => client.listModels(signal),
    describe: (model, signal) => describe(client, endpoint.preset, model, signal),
  };
}

/** The change of dialect that a refusal asks for, if it names a field on which servers differ. */
function dialectFromRefusal(refusal: string, used: Dialect): Dialect | undefined {
  if (!used.noStreamOptions && refusal.includes('stream_options')) return { noStreamOptions: true };
  if (!used.maxCompletionTokens && /use .?max_completion_tokens/i.test(refusal)) return { maxCompletionTokens: true };
  if (!used.replays && /reasoning_content.*must be passed back/.test(refusal)) return { replays: 'reasoning_content' };
  if (!used.noThought && /reasoning_content.? is (missing|required)|missing .?reasoning_content/i.test(refusal))
    return { replays: 'reasoning_content', noThought: ' ' };
  const isUnknownField = /unsupported|not (permitted|allowed|supported)|unknown|unrecognized|unexpected|extra/i;
  if (!used.refusesReasoning && /\breasoning(_content)?\b/.test(refusal) && isUnknownField.test(refusal))
    return { refusesReasoning: true };
  return undefined;
}
