import type {
  Response as WireResponse,
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import type { AssistantMessage, Image, Message, ToolCall } from '../../protocol/conversation';
import type { Endpoint } from '../endpoint';
import { ModelError } from '../errors';
import { PRESETS } from '../presets';
import type { Adapter, ProviderReply, ProviderRequest, StreamOptions } from '../provider';
import { endedEarly, endedWith, PART_SIZE, readEvents, sizeFields, type Assembler } from './event-stream';
import { failureFrom } from './failures';
import { OpenAiClient } from './openai-client';
import { withoutRepeats } from './repeated-calls';
import { cacheKey, callId, dataUrl, NOTHING } from './wire';

/** A reply's items in order. A call is only marked, since the message holds it. */
type Layout = (ResponseReasoningItem | ResponseOutputMessage | { type: 'function_call'; id?: string })[];

export function responses(endpoint: Endpoint): Adapter {
  const client = new OpenAiClient(endpoint);
  const withoutReasoning = new Set<string>();

  async function complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    const reasons = !withoutReasoning.has(request.model);
    const reply = new ResponsesReply(options.onText);
    try {
      const pending = client.stream('/responses', bodyOf(request, reasons), options.signal);
      return reply.result(endpoint.name, await readEvents(pending, reply, options));
    } catch (error) {
      if (!(reasons && error instanceof ModelError && /encrypted content is not supported/i.test(error.message)))
        throw error;
      withoutReasoning.add(request.model);
      return complete(request, options);
    }
  }

  // Azure lists every model that could be deployed, but a request must name a deployment.
  const isAzure = endpoint.preset === PRESETS.azure;
  return { complete, listModels: (signal) => client.listModels(signal).then((names) => (isAzure ? [] : names)) };
}

function bodyOf(request: ProviderRequest, reasons: boolean): ResponseCreateParamsStreaming {
  const { model, system, tools, messages, effort } = request;
  return {
    model,
    instructions: system || undefined,
    // Strict mode would make every optional parameter required.
    tools: tools.length > 0 ? tools.map((spec) => ({ type: 'function', ...spec, strict: false })) : undefined,
    tool_choice: request.mustCall ? 'required' : undefined,
    input: messages.flatMap(itemsOf),
    stream: true,
    store: false,
    include: reasons ? ['reasoning.encrypted_content'] : undefined,
    reasoning: effort && { effort },
    max_output_tokens: request.maxOutputTokens,
    prompt_cache_key: cacheKey(request),
  };
}

function itemsOf(message: Message): ResponseInputItem[] {
  if (message.role === 'assistant') return replay(message);
  const content = contentOf(message.text || NOTHING, message.images);
  if (message.role === 'user') return [{ role: 'user', content }];
  return [{ type: 'function_call_output', call_id: callId(message.callId), output: content }];
}

function contentOf(text: string, images: Image[] = []): string | ResponseInputContent[] {
  if (images.length === 0) return text;
  const pictures = images.map((image) => ({ type: 'input_image', image_url: dataUrl(image), detail: 'auto' }) as const);
  return [{ type: 'input_text', text }, ...pictures];
}

function replay({ text, calls, reasoning }: AssistantMessage): ResponseInputItem[] {
  const callOf = ({ id, name, arguments: args }: ToolCall) =>
    ({ type: 'function_call', call_id: callId(id), name, arguments: args }) as const;
  if (!reasoning)
    return [...(text ? [{ type: 'message', role: 'assistant', content: text } as const] : []), ...calls.map(callOf)];
  const waiting = [...calls];
  const items = (reasoning.data as Layout).flatMap((item): ResponseInputItem[] => {
    if (item.type !== 'function_call') return [item];
    return waiting.splice(0, 1).map((call) => ({ ...callOf(call), id: item.id }));
  });
  // Reasoning that led to nothing, as in a reply that was cut short, is refused.
  return items.slice(0, items.findLastIndex((item) => item.type !== 'reasoning') + 1);
}

class ResponsesReply implements Assembler<ResponseStreamEvent> {
  size = 0;
  thinksUnseen = false;
  private text = '';
  /** The size when the last item was done. */
  private settled = 0;
  private begun?: ResponseOutputItem;
  private isIncomplete = false;
  private readonly items: ResponseOutputItem[] = [];
  private response?: WireResponse;

  constructor(private readonly onText: (text: string) => void) {}

  get finished(): boolean {
    return this.response !== undefined;
  }

  get closed(): boolean {
    return this.finished;
  }

  take(event: ResponseStreamEvent): void {
    if ('delta' in event && typeof event.delta === 'string') this.size += event.delta.length;
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        this.text += event.delta;
        return this.onText(event.delta);
      case 'response.output_item.added':
        this.begun = event.item;
        this.thinksUnseen ||= event.item.type === 'reasoning';
        return;
      case 'response.output_item.done':
        this.begun = undefined;
        // An item may come whole, with no fragments before it.
        this.size = this.settled = Math.max(this.size, this.settled + PART_SIZE + sizeOf(event.item));
        return void this.items.push(event.item);
      case 'response.completed':
      case 'response.incomplete':
        this.response = event.response;
        this.isIncomplete = event.type === 'response.incomplete' || event.response.status === 'incomplete';
        return;
      case 'response.failed':
        throw failureFrom(event.response.error);
      default:
        if (event.type === 'error' || 'error' in event) throw failureFrom(event);
    }
  }

  result(provider: string, isCutOff: boolean): ProviderReply {
    if (!this.response && !isCutOff) throw endedEarly();
    const { usage, status, incomplete_details: incomplete, output } = this.response ?? {};
    const reason: string | undefined = incomplete?.reason;
    if (reason === 'content_filter') throw new ModelError('request', 'its content filter stopped the reply');
    const atLimit = reason === 'max_output_tokens' || reason === 'max_tokens';
    if (!atLimit && (this.isIncomplete || (status && status !== 'completed')))
      throw endedWith(reason ?? status ?? 'incomplete');
    const done = withoutRepeatedCalls(this.items);
    // An item that the limit cut short may have had no event of its own.
    const items = withoutRepeatedCalls([
      ...done,
      ...(output?.slice(done.length) ?? (isCutOff && this.begun ? [this.begun] : [])),
    ]);
    const calls = items.flatMap((item) => callIn(item) ?? []);
    const data = layoutOf(items);
    const cache = usage?.input_tokens_details;
    return {
      message: { role: 'assistant', text: this.text, calls, ...(data && { reasoning: { provider, data } }) },
      tokens: usage?.input_tokens
        ? {
            input: usage.input_tokens,
            cached: cache?.cached_tokens ?? 0,
            cacheWritten: cache?.cache_write_tokens,
            output: usage.output_tokens,
          }
        : undefined,
      ...sizeFields(this, isCutOff, atLimit),
    };
  }
}

function callIn(item: ResponseOutputItem): ToolCall | undefined {
  return item.type === 'function_call' ? { id: item.call_id, name: item.name, arguments: item.arguments } : undefined;
}

function sizeOf(item: ResponseOutputItem): number {
  return item.type === 'function_call' ? item.arguments.length : JSON.stringify(item).length;
}

/** The items with each call only once. */
function withoutRepeatedCalls(items: ResponseOutputItem[]): ResponseOutputItem[] {
  const calls = items.map(callIn);
  const kept = new Set(withoutRepeats(calls.filter((call) => call !== undefined)));
  return items.flatMap((item, index) => {
    const call = calls[index];
    if (!call || item.type !== 'function_call') return item;
    return kept.has(call) ? { ...item, arguments: call.arguments } : [];
  });
}

/** The layout to store for replay. The server keeps nothing, so reasoning needs its encrypted content. */
function layoutOf(items: ResponseOutputItem[]): Layout | undefined {
  const thoughts = items.filter((item) => item.type === 'reasoning');
  const hasPhase = items.some((item) => item.type === 'message' && item.phase);
  if (thoughts.some((item) => !item.encrypted_content) || (thoughts.length === 0 && !hasPhase)) return undefined;
  return items.flatMap((item): Layout => {
    if (item.type === 'function_call') return [{ type: item.type, id: item.id }];
    if (item.type === 'message') return [item];
    if (item.type !== 'reasoning') return [];
    return [{ type: item.type, id: item.id, summary: item.summary, encrypted_content: item.encrypted_content }];
  });
}
