import { ModelError } from '../errors';
import type { ChatQuirks } from '../presets';
import type { ProviderReply, ProviderRequest, TokenCounts } from '../provider';
import { endedEarly, endedWith, lostCall, PART_SIZE, sizeFields, type Assembler } from './event-stream';
import { failureFrom } from './failures';
import { appendFragment, isRestated, wholeArguments, withoutRepeats, type StreamedCall } from './repeated-calls';
import type { TaggedContent } from './think-tags';

// Servers have many words for each ending. Any other is no finish.
const FINISHED = /^(stop(_sequence)?|(tool|function)_(calls?|use)|eos(_token)?|end(_turn)?|completed?|normal)$/i;
const FOR_CALLS = /^(tool|function)_/i;
const AT_LIMIT = /^((model_)?length|max_(output_)?tokens)$/i;
const FILTERED = /content_filter|safety|recitation|prohibited|blocklist|sensitive|refusal/i;
const GAVE_UP = /abort|cancel|error|malformed/i;

/** What is stored of a reply's reasoning. */
export interface ChatReasoning {
  content?: string;
  /** The field that `content` came in, if not `reasoning_content`. */
  field?: 'reasoning';
  /** Thinking that came in the reply's text, with its tags. */
  tagged?: string;
  details?: Detail[];
  /** One thought signature for each call, empty where it had none. */
  signatures?: string[];
}

type Detail = { type?: string; index?: number; text?: string; summary?: string } & Record<string, unknown>;

interface Signed {
  extra_content?: { google?: { thought_signature?: string } };
}

/** A fragment of a tool call. The SDK's types promise fields that many servers leave out. */
interface CallDelta extends Signed {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
}

interface Delta extends Signed {
  content?: string | { type?: string; text?: string; thinking?: unknown }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: unknown;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallDelta[] | null;
  /** The older form, of one call with no id. */
  function_call?: CallDelta['function'] | null;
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

interface Choice {
  delta?: Delta;
  message?: Delta;
  finish_reason?: string | null;
  /** OpenRouter's `finish_reason` can be `stop` whatever this is. */
  native_finish_reason?: string | null;
  error?: unknown;
}

interface Chunk {
  choices?: Choice[] | null;
  usage?: WireUsage | null;
  x_groq?: { usage?: WireUsage };
  error?: unknown;
  object?: string;
}

type OpenCall = StreamedCall & { pieces: number; signature?: string };

export class ChatReply implements Assembler<Chunk> {
  size = 0;
  /** The reply began inside a thinking tag. Known once there is a result. */
  startedThinking = false;
  private hasText = false;
  private unflushedText = '';
  private thought = '';
  private thoughtField: ChatReasoning['field'];
  private readonly byIndex = new Map<number, OpenCall>();
  private readonly byId = new Map<string, OpenCall>();
  private readonly details: Detail[] = [];
  private readonly calls: OpenCall[] = [];
  private looseSignature?: string;
  private finish?: string;
  private usage?: WireUsage;

  constructor(private readonly content: TaggedContent) {}

  get finished(): boolean {
    return this.finish !== undefined;
  }

  take(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const failure = chunk.error ?? choice?.error ?? (chunk.object === 'error' ? chunk : undefined);
    if (failure) throw failureFrom(failure);
    this.usage = chunk.usage ?? chunk.x_groq?.usage ?? this.usage;
    const { delta, message, finish_reason: finish, native_finish_reason: native } = choice ?? {};
    if (delta) this.takeDelta(delta);
    if (message) this.takeMessage(message);
    if (!finish) return;
    if (native && GAVE_UP.test(native)) throw endedWith(native);
    if (![FINISHED, AT_LIMIT, FILTERED].some((kind) => kind.test(finish))) throw endedWith(finish);
    this.finish = finish;
  }

  flush(): void {
    if (this.unflushedText) this.content.add(this.unflushedText);
    this.unflushedText = '';
  }

  result(provider: string, quirks: ChatQuirks, request: ProviderRequest, isCutOff: boolean): ProviderReply {
    this.flush();
    const { finish = '', usage } = this;
    if (quirks.emptyMeansOverflow && this.size === 0 && !usage?.prompt_tokens) {
      throw new ModelError('overflow', 'the reply was empty, as it is when the prompt is too long');
    }
    if (!finish && !isCutOff) throw endedEarly();
    if (FILTERED.test(finish)) throw new ModelError('request', 'its content filter stopped the reply');
    const kept = withoutRepeats(this.calls);
    const calls = kept.map(({ id, name, arguments: args }) => ({ id, name, arguments: args }));
    const tokens = usage && tokensOf(usage);
    const isStopped = isCutOff || AT_LIMIT.test(finish);
    const { text, thought, wasOpened } = this.content.finish(isStopped, !request.replySchema);
    this.startedThinking = wasOpened && !this.thought;
    const data = this.reasoning(quirks, kept, thought);
    // vLLM can report a call, and others a thought, that the limit cut short as a finished one.
    const isSpent =
      calls.length > 0
        ? usage?.completion_tokens === request.maxOutputTokens
        : !text && (tokens?.output ?? 0) >= request.maxOutputTokens;
    const isCallLost = calls.length === 0 && FOR_CALLS.test(finish) && request.tools.length > 0;
    if (isCallLost && !isStopped && !isSpent) throw lostCall();
    return {
      message: { role: 'assistant', text, calls, ...(data && { reasoning: { provider, data } }) },
      tokens,
      ...sizeFields(this, isCutOff, isStopped || isSpent),
    };
  }

  /** Takes a whole message. After fragments it repeats them, perhaps with new ids, and may hold more. */
  private takeMessage(message: Delta): void {
    if (this.size === 0) return this.takeDelta(message);
    if (!this.hasText) this.takeDelta({ content: message.content });
    const unmatched = [...this.calls];
    for (const [position, part] of callsOf(message).entries()) {
      const again = { name: part.function?.name ?? '', arguments: argumentsOf(part) };
      const at = unmatched.findIndex((call) => isRestated(call, again));
      const [call] = at < 0 ? [] : unmatched.splice(at, 1);
      if (!call) {
        this.takeCall(again.name ? { ...part, index: position } : part);
        continue;
      }
      call.signature ??= part.extra_content?.google?.thought_signature;
      if (wholeArguments(call.arguments)) continue;
      this.size += again.arguments.length - call.arguments.length;
      call.arguments = again.arguments;
    }
  }

  private takeDelta(delta: Delta): void {
    const { content, reasoning_content: usual, reasoning, reasoning_details: details } = delta;
    if (!Array.isArray(content)) this.takeText(content || delta.refusal);
    else {
      for (const { type, text, thinking } of content) {
        if (thinking) this.size += JSON.stringify(thinking).length;
        if (type === 'text') this.takeText(text);
      }
    }
    const thought = usual || (typeof reasoning === 'string' ? reasoning : '');
    if (thought && !usual) this.thoughtField = 'reasoning';
    this.thought += thought;
    // OpenRouter sends the same words in both.
    const detailed = details?.reduce((sum, one) => sum + (one.text ?? one.summary ?? JSON.stringify(one)).length, 0);
    this.size += Math.max(thought.length, detailed ?? 0);
    details?.forEach((detail) => this.takeDetail(detail));
    for (const part of callsOf(delta)) this.takeCall(part);
    this.looseSignature ??= delta.extra_content?.google?.thought_signature;
  }

  private takeText(text: string | null | undefined): void {
    if (!text) return;
    this.size += text.length;
    this.hasText = true;
    this.unflushedText += text;
  }

  /**
   * Takes a call's fragment. `index` may be missing or always 0, and ids empty, so neither alone says where a call
   * starts.
   */
  private takeCall(delta: CallDelta): void {
    const { index, id, function: part, extra_content: extra } = delta;
    const signature = extra?.google?.thought_signature;
    const args = argumentsOf(delta);
    let call = typeof index === 'number' ? this.byIndex.get(index) : (this.byId.get(id ?? '') ?? this.calls.at(-1));
    if (call?.name && part?.name && startsAnother(call, id, part.name, args)) call = undefined;
    if (!call && !part?.name && !args && !id) {
      this.looseSignature ??= signature;
      return;
    }
    if (!call) {
      this.calls.push((call = { id: '', name: '', arguments: '', pieces: 0, index: index ?? undefined }));
      this.size += PART_SIZE;
    }
    call.id ||= id ?? '';
    call.name ||= part?.name ?? '';
    call.arguments = appendFragment(call.arguments, args);
    call.signature ??= signature;
    if (args || part?.name) call.pieces++;
    this.size += args.length;
    if (typeof index === 'number') this.byIndex.set(index, call);
    if (call.id) this.byId.set(call.id, call);
  }

  /** Takes a reasoning detail. Its text comes in fragments, and its signature in a fragment of its own. */
  private takeDetail(detail: Detail): void {
    const isFragment = detail.type === 'reasoning.text' || detail.type === 'reasoning.summary';
    const whole = isFragment && this.details.findLast((one) => one.type === detail.type && one.index === detail.index);
    if (!whole) return void this.details.push({ ...detail });
    for (const [field, value] of Object.entries(detail)) {
      if (field === 'text' || field === 'summary') whole[field] = (whole[field] ?? '') + (detail[field] ?? '');
      else if (value) whole[field] = value;
    }
  }

  private reasoning({ refusesReasoning }: ChatQuirks, calls: OpenCall[], tagged: string): ChatReasoning | undefined {
    if (this.details.length > 0) return { details: this.details };
    const signatures = calls.map((call, index) => call.signature ?? (index === 0 ? this.looseSignature : '') ?? '');
    if (signatures.some(Boolean)) return { signatures };
    if (this.thought && !refusesReasoning) return { content: this.thought, field: this.thoughtField };
    return tagged && calls.length > 0 ? { tagged } : undefined;
  }
}

/**
 * Groq reports a call that it cannot parse as an error. As a call with broken arguments, the model gets to hear of it.
 */
export function malformedCall({ message, details: { failedCall = '' } }: ModelError): ProviderReply {
  const name = /(?:<function=|"name":\s*")([\w-]+)/.exec(failedCall)?.[1] ?? 'unknown';
  const calls = [{ id: '', name, arguments: `(${message}) ${failedCall}` }];
  return { message: { role: 'assistant', text: '', calls }, truncated: false };
}

/** A delta's calls. Where a server sends both forms, the newer one counts. */
function callsOf({ tool_calls: calls, function_call: older }: Delta): CallDelta[] {
  return calls?.length ? calls : older ? [{ function: older }] : [];
}

function argumentsOf({ function: part }: CallDelta): string {
  return typeof part?.arguments === 'string' ? part.arguments : part?.arguments ? JSON.stringify(part.arguments) : '';
}

/** Whether a named fragment starts another call. Some servers repeat the name with every fragment. */
function startsAnother(call: OpenCall, id: string | null | undefined, name: string, args: string): boolean {
  if (name !== call.name || (id && call.id && id !== call.id)) return true;
  if (!args.trimStart().startsWith('{') || !call.arguments) return false;
  return Boolean(wholeArguments(call.arguments) ?? (args.startsWith(call.arguments) && wholeArguments(args)));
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
