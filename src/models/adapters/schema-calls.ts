import * as z from 'zod';
import type { Message, ToolSpec } from '../../protocol/conversation';
import { ModelError } from '../errors';
import { parseJson } from '../parse-json';
import type { Provider, ProviderReply, ProviderRequest } from '../provider';

/** The call that stands for a reply without calls. */
const ANSWER: ToolSpec = {
  name: 'Answer',
  description: 'Give your final report, after the work is done. It changes no file, and ends your work.',
  parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
};

const FORM =
  'Each reply of yours is exactly one tool call, as JSON on one line: {"name": "TOOL", "arguments": {...}}. ' +
  'Its result comes back in the next message.';

/** A reminder after each result. Without it, a small model that has finished makes its last call again. */
const NEXT = 'If your task is now done, call Answer. Otherwise take the next step.';

interface Parameters {
  properties?: Record<string, { type?: unknown; enum?: unknown; description?: string }>;
  required?: string[];
}

const Call = z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()) });

/**
 * Small models often write a call as prose. A self-hosted server can hold a reply to a JSON Schema token by token, so
 * each reply is held to the schema of one call: for a small model, and for one that must call and has never done so.
 */
export function withSchemaCalls(complete: Provider['complete'], isSelfHosted: boolean): Provider['complete'] {
  /** How each model makes calls: `native` once it has made one of its own, or its server has refused a schema. */
  const learnt = new Map<string, ProviderRequest['toolCalls']>();
  return async (request, options) => {
    const { model, tools, toolCalls, mustCall, isSmall } = request;
    if ((mustCall || isSmall) && isSelfHosted && !learnt.has(model)) learnt.set(model, 'schema');
    if ((toolCalls ?? learnt.get(model)) !== 'schema') {
      const reply = await complete(request, options);
      if (reply.message.calls.length > 0) learnt.set(model, 'native');
      return reply;
    }
    // Its chat template may have no way to show the calls in its history.
    if (tools.length === 0) return complete({ ...request, messages: asPlainMessages(request.messages) }, options);
    try {
      const reply = asNative(await complete(constrainToSchema(request), { ...options, onText: () => undefined }));
      options.onText(reply.message.text);
      return reply;
    } catch (error) {
      if (toolCalls || !refusesSchema(error)) throw error;
      learnt.set(model, 'native');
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
function constrainToSchema(request: ProviderRequest): ProviderRequest {
  const tools = [...request.tools, ANSWER];
  return {
    ...request,
    system: `${request.system}\n\n# Tools\n\n${tools.map(describe).join('\n')}\n\n${FORM}`,
    tools: [],
    mustCall: false,
    messages: asPlainMessages(request.messages),
    replySchema: { anyOf: tools.filter(({ name }) => !request.stuckOn?.includes(name)).map(callSchema) },
  };
}

/** Describes a tool by names and meanings, since the server enforces the types. Nested arguments need their schema. */
function describe({ name, description, parameters }: ToolSpec): string {
  const { properties = {}, required = [] } = parameters as Parameters;
  const fields = Object.entries(properties);
  const signature = fields.map(([field]) => (required.includes(field) ? field : `${field}?`)).join(', ');
  const notes = fields.flatMap(([field, schema]) => {
    const isPlain = /^(?:string|integer|number|boolean)$/.test(String(schema.type)) && !schema.enum;
    const note = isPlain ? schema.description : JSON.stringify(schema);
    return note ? `\n  ${field}: ${note}` : [];
  });
  return `${name}(${signature}): ${description.replace(/\n+/g, '\n  ')}${notes.join('')}`;
}

function callSchema({ name, parameters }: ToolSpec): object {
  return {
    type: 'object',
    properties: { name: { const: name }, arguments: { ...parameters, additionalProperties: false } },
    required: ['name', 'arguments'],
    additionalProperties: false,
  };
}

function asPlainMessages(messages: readonly Message[]): Message[] {
  return messages.map(plain).reduce(joinUserMessages, []);
}

function plain(message: Message): Message {
  if (message.role === 'user') return message;
  if (message.role === 'tool') {
    return {
      role: 'user',
      text: `<tool_response>\n${message.text}\n</tool_response>\n${NEXT}`,
      images: message.images,
    };
  }
  const calls = message.calls.map(({ name, arguments: args }) => `{"name": "${name}", "arguments": ${args}}`);
  return { role: 'assistant', text: calls.join('\n') || message.text, calls: [] };
}

/** Joins neighbouring user messages, since some chat templates insist that the two sides take turns. */
function joinUserMessages(messages: Message[], next: Message): Message[] {
  const last = messages.at(-1);
  if (last?.role !== 'user' || next.role !== 'user') messages.push(next);
  else {
    const images = [...(last.images ?? []), ...(next.images ?? [])];
    messages[messages.length - 1] = { role: 'user', text: `${last.text}\n\n${next.text}`, images };
  }
  return messages;
}

/** Turns a reply that is one whole JSON call into a tool call. Anything else stays text, and so nothing of it runs. */
function asNative(reply: ProviderReply): ProviderReply {
  const call = Call.safeParse(parseJson(reply.message.text)).data;
  if (!call) return reply;
  const message =
    call.name === ANSWER.name
      ? { text: String(call.arguments.text), calls: [] }
      : { text: '', calls: [{ id: '', name: call.name, arguments: JSON.stringify(call.arguments) }] };
  return { ...reply, message: { role: 'assistant', ...message } };
}
