import type { ToolCall } from '../../protocol/conversation';
import { ModelError } from '../errors';
import type { ChatQuirks } from '../presets';
import type { ProviderReply, TokenCounts } from '../provider';
import { endedEarly, type Assembler } from './event-stream';
import { failureFrom } from './failures';

/** What is stored of a reply's reasoning. */
export interface ChatReasoning {
  content?: string;
  details?: Detail[];
  /** One for each call, empty where it had none. */
  signatures?: string[];
}

type Detail = { type?: string; index?: number; text?: string; summary?: string } & Record<string, unknown>;

interface Signed {
  extra_content?: { google?: { thought_signature?: string } };
}

/** The SDK's types promise fields that many servers leave out. */
interface CallDelta extends Signed {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
}

interface Delta extends Signed {
  content?: string | { type?: string; text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallDelta[] | null;
}

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  prompt_cache_hit_tokens?: number;
  num_cached_tokens?: number;
  cost?: number;
  is_byok?: boolean;
}

interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null; error?: unknown }[] | null;
  usage?: WireUsage | null;
  x_groq?: { usage?: WireUsage };
  error?: unknown;
  object?: string;
}

type OpenCall = ToolCall & { index?: number | null; signature?: string };

export class ChatReply implements Assembler<Chunk> {
  private text = '';
  private thought = '';
  private readonly details: Detail[] = [];
  private readonly calls: OpenCall[] = [];
  private looseSignature?: string;
  private finish?: string;
  private usage?: WireUsage;

  constructor(private readonly onText: (text: string) => void) {}

  get finished(): boolean {
    return this.finish !== undefined;
  }

  take(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const failure = chunk.error ?? choice?.error ?? (chunk.object === 'error' ? chunk : undefined);
    if (failure) throw failureFrom(failure);
    this.usage = chunk.usage ?? chunk.x_groq?.usage ?? this.usage;
    const delta = choice?.delta ?? choice?.message;
    if (delta) this.takeDelta(delta);
    const finish = choice?.finish_reason;
    if (!finish) return;
    if (/error|insufficient_system_resource|malformed/i.test(finish)) {
      throw new ModelError('transient', `the reply ended with "${finish}"`);
    }
    this.finish = finish;
  }

  result(provider: string, quirks: ChatQuirks, maxOutputTokens: number): ProviderReply {
    const { text, finish } = this;
    if (quirks.emptyMeansOverflow && !text && !this.thought && this.calls.length === 0 && !this.usage?.prompt_tokens) {
      throw new ModelError('overflow', 'the reply was empty, as it is when the prompt is too long');
    }
    if (!finish) throw endedEarly();
    if (finish.startsWith('content_filter')) throw new ModelError('request', 'its content filter stopped the reply');
    const calls = this.calls.map(({ id, name, arguments: args }) => ({ id, name, arguments: args }));
    const data = this.reasoning(quirks);
    // vLLM can report a call that the limit cut short as a finished one.
    const atLimit = calls.length > 0 && this.usage?.completion_tokens === maxOutputTokens;
    return {
      message: { role: 'assistant', text, calls, ...(data && { reasoning: { provider, data } }) },
      tokens: this.usage && tokensOf(this.usage),
      truncated: finish === 'length' || finish === 'model_length' || atLimit,
    };
  }

  private takeDelta(delta: Delta): void {
    const { content } = delta;
    const text = Array.isArray(content)
      ? content.map((part) => (part.type === 'text' ? part.text : '')).join('')
      : content || delta.refusal;
    if (text) {
      this.text += text;
      this.onText(text);
    }
    if (delta.reasoning_content) this.thought += delta.reasoning_content;
    delta.reasoning_details?.forEach((detail) => this.takeDetail(detail));
    delta.tool_calls?.forEach((part) => this.takeCall(part));
    this.looseSignature ??= delta.extra_content?.google?.thought_signature;
  }

  /** `index` may be missing or always 0, and ids may be empty, so neither alone says where a call starts. */
  private takeCall({ index, id, function: part, extra_content: extra }: CallDelta): void {
    const signature = extra?.google?.thought_signature;
    const args =
      typeof part?.arguments === 'string' ? part.arguments : part?.arguments ? JSON.stringify(part.arguments) : '';
    let call =
      typeof index === 'number'
        ? this.calls.findLast((one) => one.index === index)
        : (this.calls.findLast((one) => id && one.id === id) ?? this.calls.at(-1));
    if (call?.name && part?.name && startsAnother(call, id, part.name, args)) call = undefined;
    if (!call && !part?.name && !args && !id) {
      this.looseSignature ??= signature;
      return;
    }
    if (!call) this.calls.push((call = { id: '', name: '', arguments: '', index }));
    call.id ||= id ?? '';
    call.name ||= part?.name ?? '';
    call.arguments += args;
    call.signature ??= signature;
  }

  /** Text comes in fragments, and its signature in a fragment of its own. */
  private takeDetail(detail: Detail): void {
    const isFragment = detail.type === 'reasoning.text' || detail.type === 'reasoning.summary';
    const whole = isFragment && this.details.findLast((one) => one.type === detail.type && one.index === detail.index);
    if (!whole) return void this.details.push({ ...detail });
    for (const [field, value] of Object.entries(detail)) {
      if (field === 'text' || field === 'summary') whole[field] = (whole[field] ?? '') + (detail[field] ?? '');
      else if (value) whole[field] = value;
    }
  }

  private reasoning({ replays }: ChatQuirks): ChatReasoning | undefined {
    if (replays === 'reasoning_content') return this.thought ? { content: this.thought } : undefined;
    if (this.details.length > 0) return { details: this.details };
    const signatures = this.calls.map(
      (call, index) => call.signature ?? (index === 0 ? this.looseSignature : '') ?? '',
    );
    return signatures.some(Boolean) ? { signatures } : undefined;
  }
}

/** Groq reports a call that it cannot parse as an error. As a call with broken arguments, the model gets to hear of it. */
export function malformedCall({ message, details: { failedCall = '' } }: ModelError): ProviderReply {
  const name = /(?:<function=|"name":\s*")([\w-]+)/.exec(failedCall)?.[1] ?? 'unknown';
  const calls = [{ id: '', name, arguments: `(${message}) ${failedCall}` }];
  return { message: { role: 'assistant', text: '', calls }, truncated: false };
}

/** Some servers repeat the name with every fragment. */
function startsAnother(call: OpenCall, id: string | null | undefined, name: string, args: string): boolean {
  if (name !== call.name || (id && call.id && id !== call.id)) return true;
  if (!args.trimStart().startsWith('{')) return false;
  try {
    JSON.parse(call.arguments);
    return true;
  } catch {
    return false;
  }
}

function tokensOf(usage: WireUsage): TokenCounts | undefined {
  const { prompt_tokens: input, prompt_tokens_details: details } = usage;
  if (!input) return undefined;
  return {
    input,
    cached: details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? 0,
    cacheWritten: details?.cache_write_tokens,
    // A server may count thinking, which is billed as output, in the total alone.
    output: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
    // With the user's own upstream key, OpenRouter's figure is only its fee.
    cost: typeof usage.cost === 'number' && !usage.is_byok ? usage.cost : undefined,
  };
}
