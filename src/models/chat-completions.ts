import { randomUUID } from 'node:crypto';
import OpenAI from 'openai';
import type { Message, ToolCall } from '../protocol/conversation';
import { messageOf } from '../protocol/errors';
import { kindOfStatus, ModelError } from './errors';
import type { ModelRequest, Provider, ProviderReply, StreamOptions, TokenCounts } from './provider';

export function chatCompletions(baseURL: string, apiKey = 'none'): Provider {
  const client = new OpenAI({ baseURL, apiKey, maxRetries: 0 });
  return {
    complete: (request, options) =>
      complete(client, request, options).catch((error: unknown) => {
        if (error instanceof ModelError) throw error;
        const status = error instanceof OpenAI.APIError ? (error.status as number | undefined) : undefined;
        throw new ModelError(kindOfStatus(status), messageOf(error));
      }),
  };
}

async function complete(
  client: OpenAI,
  request: ModelRequest,
  { signal, onText }: StreamOptions,
): Promise<ProviderReply> {
  const tools = request.tools.map((spec) => ({ type: 'function' as const, function: spec }));
  const stream = await client.chat.completions.create(
    {
      model: request.model,
      messages: [{ role: 'system', content: request.system }, ...request.messages.map(toWire)],
      tools: tools.length > 0 ? tools : undefined,
      stream: true,
      stream_options: { include_usage: true },
    },
    { signal },
  );
  const calls: ToolCall[] = [];
  let text = '';
  let finish: string | undefined;
  let tokens: TokenCounts | undefined;
  for await (const { choices, usage } of stream) {
    if (usage) {
      const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
      tokens = { input: usage.prompt_tokens, cached, output: usage.completion_tokens };
    }
    const delta = choices[0]?.delta;
    finish = choices[0]?.finish_reason ?? finish;
    if (delta?.content) {
      text += delta.content;
      onText(delta.content);
    }
    for (const part of delta?.tool_calls ?? []) {
      const call = (calls[part.index] ??= {
        id: part.id ?? randomUUID(),
        name: part.function?.name ?? '',
        arguments: '',
      });
      call.arguments += part.function?.arguments ?? '';
    }
  }
  if (!finish) throw new ModelError('transient', 'The stream ended before the reply did.');
  return { message: { role: 'assistant', text, calls }, tokens, truncated: finish === 'length' };
}

function toWire(message: Message): OpenAI.ChatCompletionMessageParam {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
  const calls = message.calls.map(({ id, ...call }) => ({ id, type: 'function' as const, function: call }));
  return { role: 'assistant', content: message.text, tool_calls: calls.length > 0 ? calls : undefined };
}
