import type { AssistantMessage, Message, ToolSpec } from '../../protocol/conversation';
import { isMap } from '../../protocol/is-map';
import { parseJson } from '../parse-json';
import type { Provider } from '../provider';
import { reduceSchema, type Family } from './families';
import { HOLDS, isOfType, optionsOf, REAL_NAME, type Shape } from './shape';

type Direction = 'toModel' | 'toTool';

/** One list of tools as one family sees it. */
class Translation {
  readonly tools: ToolSpec[];
  /** By tool, where the arguments that the model writes are not those that the tool takes. */
  private readonly altered = new Map<string, Shape>();
  private readonly replayed = new WeakMap<Message, Message>();

  constructor(tools: readonly ToolSpec[], family: Family) {
    this.tools = tools.map((spec) => {
      const parameters = reduceSchema(spec.parameters, family);
      if (altersValues(parameters)) this.altered.set(spec.name, parameters);
      return { ...spec, parameters };
    });
  }

  history(messages: readonly Message[]): readonly Message[] {
    if (this.altered.size === 0) return messages;
    return messages.map((message) => {
      if (message.role !== 'assistant') return message;
      const known = this.replayed.get(message) ?? this.message(message, 'toModel');
      this.replayed.set(message, known);
      return known;
    });
  }

  message(message: AssistantMessage, direction: Direction): AssistantMessage {
    if (!message.calls.some(({ name }) => this.altered.has(name))) return message;
    const calls = message.calls.map((call) => {
      const shape = this.altered.get(call.name);
      const input = shape && parseJson(call.arguments);
      return shape && input ? { ...call, arguments: JSON.stringify(convert(input, shape, direction)) } : call;
    });
    return { ...message, calls };
  }
}

const translations = new WeakMap<readonly ToolSpec[], Partial<Record<Family, Translation>>>();

/** `complete`, sending only schemas that the model's family accepts, and giving back arguments in the tools' own terms. */
export function withAcceptedSchemas(provider: Provider, familyOf: (model: string) => Family): Provider['complete'] {
  return async (request, options) => {
    const family = familyOf(request.model);
    const known = translations.get(request.tools) ?? {};
    translations.set(request.tools, known);
    const translation = (known[family] ??= new Translation(request.tools, family));
    const messages = translation.history(request.messages);
    const reply = await provider.complete({ ...request, tools: translation.tools, messages }, options);
    return { ...reply, message: translation.message(reply.message, 'toTool') };
  };
}

function altersValues(shape: Shape): boolean {
  const { anyOf = [], items, properties = {}, additionalProperties: others } = shape;
  const children = [...anyOf, items, others, ...Object.values(properties)];
  return REAL_NAME in shape || HOLDS in shape || children.some((one) => typeof one === 'object' && altersValues(one));
}

function convert(value: unknown, shape: Shape, direction: Direction): unknown {
  const held = shape[HOLDS];
  if (held) {
    if (typeof value !== 'string') return direction === 'toModel' ? JSON.stringify(value) : value;
    const read = direction === 'toTool' ? parseJson(value) : undefined;
    return read !== undefined && held.some((type) => isOfType(read, type)) ? read : value;
  }
  const options = optionsOf(shape);
  if (Array.isArray(value)) {
    const items = options.find((option) => option.items)?.items;
    return items ? value.map((item) => convert(item, items, direction)) : value;
  }
  if (!isMap(value)) return value;
  const fields = new Map<string, [name: string, shape: Shape]>();
  for (const [wire, property] of options.flatMap(({ properties = {} }) => Object.entries(properties))) {
    const real = property[REAL_NAME] ?? wire;
    if (direction === 'toTool') fields.set(wire, [real, property]);
    else fields.set(real, [wire, property]);
  }
  const others = options.map((option) => option.additionalProperties).find(isMap) as Shape | undefined;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => {
      const [name, property] = fields.get(key) ?? [key, others];
      return [name, property ? convert(field, property, direction) : field];
    }),
  );
}
