import type Anthropic from '@anthropic-ai/sdk';
import type { AssistantMessage, Image, Message, ToolCall } from '../../protocol/conversation';
import type { ProviderRequest } from '../provider';
import type { Layout } from './anthropic-reply';
import { cacheMark, callId, NOTHING } from './wire';

type Block = Anthropic.ContentBlockParam;
type Turn = { role: 'user' | 'assistant'; content: Block[] };

/** The optional parts of a request that a model takes. */
export interface Features {
  thinks: boolean;
  stopsThinking: boolean;
  showsThinking: boolean;
  effort: boolean;
  eagerInput: boolean;
  longCache: boolean;
}

export function anthropicBody(request: ProviderRequest, features: Features): Anthropic.MessageCreateParamsStreaming {
  const { model, system, tools, messages } = request;
  const effort = features.effort ? request.effort : undefined;
  const thinking = thinkingOf(request, features);
  const mark = cacheMark(request.mayWait && features.longCache);
  // A model that is thinking cannot be made to call.
  const isForced = request.mustCall && (!features.thinks || thinking?.type === 'disabled');
  return {
    model,
    tool_choice: isForced ? { type: 'any' } : undefined,
    ...toolsOf(request, features),
    // Tools come before the system prompt in the cache, so this mark covers all that agents of one definition share.
    system: system ? [{ type: 'text', text: system, cache_control: mark }] : undefined,
    // Thinking is bound to the tools that it was made with, so it cannot go with a last call that has none.
    messages: markForCache(turnsOf(messages, tools.length > 0), mark),
    max_tokens: request.maxOutputTokens,
    thinking,
    output_config: effort && { effort: effort === 'none' || effort === 'minimal' ? 'low' : effort },
    stream: true,
  };
}

function thinkingOf({ effort }: ProviderRequest, features: Features): Anthropic.ThinkingConfigParam | undefined {
  if (effort === 'none' && features.stopsThinking) return { type: 'disabled' };
  // Without the summary, the stream is silent for as long as the model thinks.
  return features.thinks ? { type: 'adaptive', display: features.showsThinking ? 'summarized' : undefined } : undefined;
}

function toolsOf(
  { tools, messages }: ProviderRequest,
  { eagerInput }: Features,
): Pick<Anthropic.MessageCreateParams, 'tools' | 'tool_choice'> {
  if (tools.length > 0) {
    return {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: 'object' },
        // Otherwise a long argument is held back until it is whole, and the silence passes for a stall.
        eager_input_streaming: eagerInput || undefined,
      })),
    };
  }
  // A history with calls in it needs their tools declared, even when no more may be made.
  const called = new Set(
    messages.flatMap((one) => (one.role === 'assistant' ? one.calls.map(({ name }) => name) : [])),
  );
  if (called.size === 0) return {};
  return {
    tools: [...called].map((name) => ({ name, input_schema: { type: 'object' } })),
    tool_choice: { type: 'none' },
  };
}

function turnsOf(messages: readonly Message[], withThinking: boolean): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = blocksOf(message, withThinking);
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else turns.push({ role, content });
  }
  return turns;
}

/**
 * The last mark writes the conversation to the cache. The one before is where the previous request wrote: the server
 * looks back only 20 blocks for a hit, and one fan-out adds more than that.
 */
function markForCache(turns: Turn[], mark: Anthropic.CacheControlEphemeral): Turn[] {
  for (const { content } of turns.filter((turn) => turn.role === 'user').slice(-2)) {
    Object.assign(content.at(-1) ?? {}, { cache_control: mark });
  }
  return turns;
}

function blocksOf(message: Message, withThinking: boolean): Block[] {
  if (message.role === 'assistant') return replay(message, withThinking);
  const content = [textOf(message.text), ...(message.images ?? []).map(imageOf)];
  if (message.role === 'user') return content;
  const result = { type: 'tool_result', tool_use_id: callId(message.callId) } as const;
  const { isError, images } = message;
  if (!images?.length) return [{ ...result, content: textOf(message.text).text, is_error: isError || undefined }];
  // A result that is marked as an error may hold only text.
  return [{ ...result, content: isError ? [textOf('The call failed.'), ...content] : content }];
}

function replay({ text, calls, reasoning }: AssistantMessage, withThinking: boolean): Block[] {
  const waiting = calls.map(callOf);
  const layout = withThinking && reasoning ? (reasoning.data as Layout) : [];
  const blocks = layout.flatMap((block): Block[] => (block.type === 'tool_use' ? waiting.splice(0, 1) : [block]));
  // A message may not end in thinking.
  const kept = blocks.slice(0, blocks.findLastIndex(({ type }) => type === 'text' || type === 'tool_use') + 1);
  if (kept.length > 0) return kept;
  return text.trim() || calls.length === 0 ? [textOf(text), ...waiting] : waiting;
}

function callOf({ id, name, arguments: args }: ToolCall): Block {
  return { type: 'tool_use', id: callId(id), name, input: JSON.parse(args) };
}

function textOf(text: string): Anthropic.TextBlockParam {
  return { type: 'text', text: text.trim() ? text : NOTHING };
}

function imageOf({ mediaType, base64 }: Image): Anthropic.ImageBlockParam {
  const media_type = mediaType as Anthropic.Base64ImageSource['media_type'];
  return { type: 'image', source: { type: 'base64', media_type, data: base64 } };
}
