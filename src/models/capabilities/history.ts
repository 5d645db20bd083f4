import { randomUUID } from 'node:crypto';
import type { AssistantMessage, Message, ReasoningState, ToolCall, ToolSpec } from '../../protocol/conversation';
import { withoutRepeats } from '../adapters/repeated-calls';
import { digest } from '../adapters/wire';
import { LONGEST_REPLY, type ModelRequest, type ProviderReply } from '../provider';
import { estimateTokens } from '../token-estimate';

const VALID_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
const UNSEEN = '[An image is left out here, because this model cannot see images. Say so if it matters.]';
/** The characters kept of a reply that was too long. The rest would be paid for again with every later request. */
const KEPT_OF_TOO_LONG = 4000;

// A history is sent again with every turn, so the work on each message and tool list is done once.
const cleaned = new WeakMap<Message, Message>();
const renamed = new WeakMap<readonly ToolSpec[], readonly ToolSpec[]>();
const toolSizes = new WeakMap<readonly ToolSpec[], number>();
const refusedReasoning = new WeakSet<ReasoningState>();

/** The request's tools and messages in a form that any provider takes, with no other provider's reasoning. */
export function normalizeRequest({ tools, messages }: ModelRequest, provider: string, vision: boolean) {
  return {
    tools: withWireNames(tools),
    messages: messages.map((original): Message => {
      let message = cleaned.get(original);
      if (!message) cleaned.set(original, (message = clean(original)));
      if (message.role !== 'assistant') {
        return vision || !message.images?.length
          ? message
          : { ...message, images: undefined, text: `${message.text}\n${UNSEEN}` };
      }
      const { reasoning } = message;
      const isUsable = !reasoning || (reasoning.provider === provider && !refusedReasoning.has(reasoning));
      return isUsable ? message : { ...message, reasoning: undefined };
    }),
  };
}

/**
 * The reply with Swarm's tool names, call ids that are unique in the conversation, and no cut-off call that could run.
 */
export function normalizeReply(reply: ProviderReply, { tools, messages }: ModelRequest): AssistantMessage {
  const { truncated } = reply;
  const message = isTooLong(reply) ? shortened(reply.message) : reply.message;
  if (message.calls.length === 0) return message;
  const taken = new Set<string>();
  for (const earlier of messages) if (earlier.role === 'assistant') for (const { id } of earlier.calls) taken.add(id);
  // The adapters have done this, to keep reasoning in step with the calls. A host's provider has not.
  const distinct = message.calls.length > 1 ? withoutRepeats(message.calls) : message.calls;
  const calls = distinct.map((call, index) => {
    const id = call.id && !taken.has(call.id) ? call.id : `call_${randomUUID().replaceAll('-', '')}`;
    taken.add(id);
    const name = tools[withWireNames(tools).findIndex((spec) => spec.name === call.name)]?.name ?? call.name;
    const args = call.arguments.trim() ? call.arguments : '{}';
    // Some servers close the JSON of a call that the limit cut short. Left open, it is reported rather than run.
    const isCut = truncated && index === distinct.length - 1;
    return { id, name, arguments: isCut ? args.replace(/\}\s*$/, '') : args };
  });
  return { ...message, calls };
}

export function isTooLong({ message, truncated, size = sizeOf(message) }: ProviderReply): boolean {
  return truncated && size >= LONGEST_REPLY;
}

/** Shortens a reply that was too long. None of its calls may run, so only the last stays, to be reported as cut. */
function shortened({ text, calls }: AssistantMessage): AssistantMessage {
  const last = calls.slice(-1).map((call) => ({ ...call, name: call.name.slice(0, 64), arguments: '{' }));
  return { role: 'assistant', text: text.slice(0, KEPT_OF_TOO_LONG).toWellFormed(), calls: last };
}

/** Stops replaying the reasoning that these messages hold. False if they hold none. */
export function dropReasoning(messages: readonly Message[]): boolean {
  const states = messages.flatMap((message) => (message.role === 'assistant' && message.reasoning) || []);
  states.forEach((state) => refusedReasoning.add(state));
  return states.length > 0;
}

export function hasImages(messages: readonly Message[]): boolean {
  return messages.some((message) => message.role !== 'assistant' && message.images?.length);
}

/** Estimates a request's input tokens, for a server that reports no usage or too little. */
export function estimateInput({ system, tools, messages }: ModelRequest): number {
  const toolSize = toolSizes.get(tools) ?? JSON.stringify(tools).length;
  toolSizes.set(tools, toolSize);
  return estimateTokens(messages.reduce((sum, message) => sum + sizeOf(message), system.length + toolSize));
}

export function sizeOf(message: Message): number {
  const calls = message.role === 'assistant' ? message.calls : [];
  return calls.reduce((sum, call) => sum + call.name.length + call.arguments.length, message.text.length);
}

/** Repairs a message for sending. Half a surrogate pair, as cutting text can leave, is not JSON to some servers. */
function clean(message: Message): Message {
  const text = message.text.toWellFormed();
  if (message.role === 'assistant') return { ...message, text, calls: message.calls.map(cleanCall) };
  return text === message.text ? message : { ...message, text };
}

/** Replaces a call's broken arguments with `{}`. Servers parse them, so they would fail every later request. */
function cleanCall({ id, name, arguments: args }: ToolCall): ToolCall {
  return { id, name: wireName(name), arguments: isJsonObject(args) ? args : '{}' };
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}

function withWireNames(tools: readonly ToolSpec[]): readonly ToolSpec[] {
  const known =
    renamed.get(tools) ??
    tools.map((spec) => (VALID_NAME.test(spec.name) ? spec : { ...spec, name: wireName(spec.name) }));
  renamed.set(tools, known);
  return known;
}

function wireName(name: string): string {
  if (VALID_NAME.test(name)) return name;
  return `${name
    .replace(/[^\w-]/g, '_')
    .replace(/^(?![a-zA-Z_])/, '_')
    .slice(0, 55)}_${digest(name, 8)}`;
}
