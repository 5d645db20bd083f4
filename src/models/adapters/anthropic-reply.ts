import type Anthropic from '@anthropic-ai/sdk';
import type { ToolCall } from '../../protocol/conversation';
import { ModelError } from '../errors';
import type { ProviderReply, TokenCounts } from '../provider';
import { endedEarly, endedWith, lostCall, PART_SIZE, sizeFields, type Assembler } from './event-stream';
import { failureFrom } from './failures';
import { appendFragment, withoutRepeats } from './repeated-calls';

type Kept = Anthropic.ThinkingBlockParam | Anthropic.RedactedThinkingBlockParam | Anthropic.TextBlockParam;
type Event = Anthropic.RawMessageStreamEvent | { type: 'error' };

const FINISHES = new Set(['end_turn', 'tool_use', 'stop_sequence', 'max_tokens']);

/** A reply's blocks in order, which thinking must keep. A call is only marked, since the message holds it. */
export type Layout = (Kept | { type: 'tool_use' })[];

export class AnthropicReply implements Assembler<Event> {
  closed = false;
  size = 0;
  thinksUnseen = false;
  private readonly blocks = new Map<number, Kept | { type: 'tool_use'; call: ToolCall; input: string }>();
  private readonly usage = { input: 0, cached: 0, cacheWritten: 0, cacheWrittenLong: 0, output: 0 };
  private stop?: Anthropic.StopReason | null;

  constructor(private readonly onText: (text: string) => void) {}

  get finished(): boolean {
    return Boolean(this.stop);
  }

  take(event: Event): void {
    switch (event.type) {
      case 'message_start':
        return this.count(event.message.usage);
      case 'content_block_start':
        return this.open(event.index, event.content_block);
      case 'content_block_delta':
        return this.extend(event.index, event.delta);
      case 'message_delta':
        this.stop = event.delta.stop_reason;
        return this.count(event.usage);
      case 'message_stop':
        this.closed = true;
        return;
      case 'error':
        throw failureFrom(event);
    }
  }

  result(provider: string, isCutOff: boolean): ProviderReply {
    if (!this.stop && !isCutOff) throw endedEarly();
    if (this.stop === 'refusal') throw new ModelError('request', 'the model declined to answer');
    if (this.stop === 'model_context_window_exceeded') throw new ModelError('overflow', 'the reply filled the window');
    if (this.stop && !FINISHES.has(this.stop)) throw endedWith(this.stop);
    const blocks = [...this.blocks.values()];
    const text = blocks.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const uses = blocks.filter((block) => block.type === 'tool_use');
    if (this.stop === 'tool_use' && uses.length === 0) throw lostCall();
    for (const { call, input } of uses) call.arguments ||= input;
    const calls = withoutRepeats(uses.map(({ call }) => call));
    const kept = new Set(calls);
    const data = blocks.flatMap((block): Layout => {
      if (block.type === 'tool_use') return kept.has(block.call) ? [{ type: block.type }] : [];
      const isUnusable = block.type === 'text' ? !block.text.trim() : block.type === 'thinking' && !block.signature;
      return isUnusable ? [] : [block];
    });
    const thinks = data.some(({ type }) => type === 'thinking' || type === 'redacted_thinking');
    return {
      message: { role: 'assistant', text, calls, ...(thinks && { reasoning: { provider, data } }) },
      tokens: this.tokens(),
      ...sizeFields(this, isCutOff, this.stop === 'max_tokens'),
    };
  }

  private open(index: number, block: Anthropic.ContentBlock): void {
    this.size += Math.max(PART_SIZE, JSON.stringify(block).length);
    this.thinksUnseen ||= block.type === 'thinking' || block.type === 'redacted_thinking';
    if (block.type === 'tool_use') {
      this.blocks.set(index, {
        type: block.type,
        call: { id: block.id, name: block.name, arguments: '' },
        input: JSON.stringify(block.input ?? {}),
      });
    } else if (block.type === 'text') this.blocks.set(index, { type: block.type, text: block.text });
    else if (block.type === 'thinking' || block.type === 'redacted_thinking') this.blocks.set(index, block);
  }

  private extend(index: number, delta: Anthropic.RawContentBlockDelta): void {
    const block = this.blocks.get(index);
    if (block?.type === 'text' && delta.type === 'text_delta') {
      block.text += delta.text;
      this.size += delta.text.length;
      this.onText(delta.text);
    } else if (block?.type === 'tool_use' && delta.type === 'input_json_delta') {
      block.call.arguments = appendFragment(block.call.arguments, delta.partial_json);
      this.size += delta.partial_json.length;
    } else if (block?.type === 'thinking' && delta.type === 'thinking_delta') {
      block.thinking += delta.thinking;
      this.size += delta.thinking.length;
    } else if (block?.type === 'thinking' && delta.type === 'signature_delta') block.signature = delta.signature;
  }

  /** Records token counts. They are running totals, and a later event may leave some out. */
  private count(reported: Anthropic.Usage | Anthropic.MessageDeltaUsage | undefined): void {
    const { usage } = this;
    usage.input = reported?.input_tokens ?? usage.input;
    usage.cached = reported?.cache_read_input_tokens ?? usage.cached;
    usage.cacheWritten = reported?.cache_creation_input_tokens ?? usage.cacheWritten;
    if (reported && 'cache_creation' in reported)
      usage.cacheWrittenLong = reported.cache_creation?.ephemeral_1h_input_tokens ?? usage.cacheWrittenLong;
    usage.output = reported?.output_tokens ?? usage.output;
  }

  /** The token counts, with the cache's reads and writes, which Anthropic's `input_tokens` leaves out. */
  private tokens(): TokenCounts | undefined {
    const input = this.usage.input + this.usage.cached + this.usage.cacheWritten;
    return input > 0 ? { ...this.usage, input } : undefined;
  }
}
