import { z } from 'zod';
import type { Message, ToolSpec } from '../protocol/conversation';
import { parsed } from './adapters/event-stream';
import { ModelError } from './errors';
import type { Provider, ProviderReply, ProviderRequest } from './provider';

/** The call that stands for a reply without calls. */
const ANSWER: ToolSpec = {
  name: 'Answer',
  description: 'Give your final report. This ends your work, so call it only when nothing is left to do.',
  parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
};

const FORM =
  'Each reply of yours is exactly one tool call, as JSON: {"name": TOOL, "arguments": {...}}. ' +
  'Its result comes back in the next message.';

const Call = z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()) });

/**
 * Small models often write a call as prose. A self-hosted server can hold a reply to a JSON Schema token by token, so
 * from a model's first such miss on, each of its replies is held to the schema of one call.
 */
export function withSchemaCalls(complete: Provider['complete'], isSelfHosted: boolean): Provider['complete'] {
  /** By model. False when the server has shown that it cannot. */
  const learnt = new Map<string, boolean>();
  return async (request, options) => {
    const { model, tools, toolCalls, missedCall } = request;
    if (missedCall && isSelfHosted && !learnt.has(model)) learnt.set(model, true);
    const isHeld = toolCalls ? toolCalls === 'schema' : learnt.get(model);
    if (!isHeld || tools.length === 0) return complete(request, options);
    try {
      const reply = asNative(await complete(held(request), { ...options, onText: () => undefined }));
      options.onText(reply.message.text);
      return reply;
    } catch (error) {
      if (toolCalls || !refusesSchema(error)) throw error;
      learnt.set(model, false);
      return complete(request, options);
    }
  };
}

function refusesSchema(error: unknown): boolean {
  return (
    error instanceof ModelError && error.kind === 'request' && /response_format|schema|grammar/i.test(error.message)
  );
}

/** The same conversation in plain messages, which need nothing of the model's chat template. */
function held(request: ProviderRequest): ProviderRequest {
  const tools = [...request.tools, ANSWER];
  return {
    ...request,
    system: `${request.system}\n\n# Tools\n\n${tools.map(describe).join('\n')}\n\n${FORM}`,
    tools: [],
    mustCall: false,
    messages: request.messages.map(plain).reduce(joinUserMessages, []),
    replySchema: { anyOf: tools.map(callSchema) },
  };
}

function describe(tool: ToolSpec): string {
  return JSON.stringify(tool);
}

function callSchema({ name, parameters }: ToolSpec): object {
  return {
    type: 'object',
    properties: { name: { const: name }, arguments: { ...parameters, additionalProperties: false } },
    required: ['name', 'arguments'],
    additionalProperties: false,
  };
}

function plain(message: Message): Message {
  if (message.role === 'user') return message;
  if (message.role === 'tool') {
    return { role: 'user', text: `<tool_response>\n${message.text}\n</tool_response>`, images: message.images };
  }
  const calls = message.calls.map(({ name, arguments: args }) => `{"name": "${name}", "arguments": ${args}}`);
  return { role: 'assistant', text: calls.join('\n') || message.text, calls: [] };
}

/** Some chat templates insist that the two sides take turns. */
function joinUserMessages(messages: Message[], next: Message): Message[] {
  const last = messages.at(-1);
  if (last?.role !== 'user' || next.role !== 'user') messages.push(next);
  else {
    const images = [...(last.images ?? []), ...(next.images ?? [])];
    messages[messages.length - 1] = { role: 'user', text: `${last.text}\n\n${next.text}`, images };
  }
  return messages;
}

/** Anything but one whole call stays text, as when the server ignores the schema, and so nothing of it runs. */
function asNative(reply: ProviderReply): ProviderReply {
  const call = Call.safeParse(parsed(reply.message.text)).data;
  if (!call) return reply;
  const message =
    call.name === ANSWER.name
      ? { text: String(call.arguments.text), calls: [] }
      : { text: '', calls: [{ id: '', name: call.name, arguments: JSON.stringify(call.arguments) }] };
  return { ...reply, message: { role: 'assistant', ...message } };
}
