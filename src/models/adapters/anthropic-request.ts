import type Anthropic from '@anthropic-ai/sdk';
import type { AssistantMessage, Image, Message, ToolCall } from '../../protocol/conversation';
import type { ProviderRequest } from '../provider';
import type { Layout } from './anthropic-reply';
import { callId, NOTHING } from './wire';

type Block = Anthropic.ContentBlockParam;
type Turn = { role: 'user' | 'assistant'; content: Block[] };

const CACHED = { type: 'ephemeral' } as const;

export function anthropicBody(request: ProviderRequest): Anthropic.MessageCreateParamsStreaming {
  const { model, system, tools, messages, effort } = request;
  return {
    model,
    ...toolsOf(request),
    // Tools come before the system prompt in the cache, so this mark covers all that agents of one definition share.
    system: system ? [{ type: 'text', text: system, cache_control: CACHED }] : undefined,
    // Thinking is bound to the tools that it was made with, so it cannot go with a last call that has none.
    messages: markForCache(turnsOf(messages, tools.length > 0)),
    max_tokens: request.maxOutputTokens,
    output_config: effort && { effort: effort === 'none' || effort === 'minimal' ? 'low' : effort },
    stream: true,
  };
}

function toolsOf({ tools, messages }: ProviderRequest): Pick<Anthropic.MessageCreateParams, 'tools' | 'tool_choice'> {
  if (tools.length > 0) {
    return {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: 'object' },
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
function markForCache(turns: Turn[]): Turn[] {
  for (const { content } of turns.filter((turn) => turn.role === 'user').slice(-2)) {
    Object.assign(content.at(-1) ?? {}, { cache_control: CACHED });
  }
  return turns;
}

function blocksOf(message: Message, withThinking: boolean): Block[] {
  if (message.role === 'assistant') return replay(message, withThinking);
  const content = [textOf(message.text), ...(message.images ?? []).map(imageOf)];
  if (message.role === 'user') return content;
  const { isError, images } = message;
  return [
    {
      type: 'tool_result',
      tool_use_id: callId(message.callId),
      content: images?.length ? content : textOf(message.text).text,
      is_error: isError || undefined,
    },
  ];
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
