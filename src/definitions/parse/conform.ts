import * as z from 'zod';
import { isMap } from '../../protocol/is-map';
import { booleanOf, fold } from './spelling';

type Shape = z.core.JSONSchema.JSONSchema;

/** Called for a key that the schema lacks, with its path and the keys that could stand there. */
type OnUnknown = (keys: string[], known: string[]) => void;

const shapes = new WeakMap<z.ZodType, Shape>();

/**
 * Brings what a person wrote to the schema's spelling and types: `Max-Cost: "5"` becomes `max_cost: 5`. What does not
 * fit is left for the schema to refuse.
 */
export function conform(value: unknown, schema: z.ZodType, onUnknown: OnUnknown): unknown {
  const shape = shapes.get(schema) ?? z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  shapes.set(schema, shape);
  return fit(value, shape, [], onUnknown);
}

function fit(value: unknown, given: unknown, keys: string[], onUnknown: OnUnknown): unknown {
  if (!isMap(given)) return value;
  const shape = given as Shape;
  const kind = Array.isArray(value) ? 'array' : isMap(value) ? 'object' : 'string';
  if (shape.anyOf) return fit(value, shape.anyOf.find(({ type }) => type === kind) ?? shape.anyOf[0], keys, onUnknown);
  if (Array.isArray(value)) return value.map((item) => fit(item, shape.items, keys, onUnknown));
  if (isMap(value)) return fitMap(value, shape, keys, onUnknown);
  if (typeof value !== 'string') return value;
  if (shape.type === 'array') return [fit(value, shape.items, keys, onUnknown)];
  if (shape.type === 'boolean') return booleanOf(value) ?? value;
  if (shape.type === 'number' || shape.type === 'integer') {
    return /^[+-]?(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(value.trim())
      ? Number(value.replaceAll('_', ''))
      : value;
  }
  return shape.enum?.find((choice) => fold(String(choice)) === fold(value)) ?? value;
}

function fitMap(value: Record<string, unknown>, shape: Shape, keys: string[], onUnknown: OnUnknown): unknown {
  const known = Object.keys(shape.properties ?? {});
  const fitted = new Map<string, unknown>();
  for (const [written, content] of Object.entries(value)) {
    const key = shape.properties ? known.find((name) => fold(name) === fold(written)) : written;
    if (key === undefined || fitted.has(key)) onUnknown([...keys, written], known);
    else if (content !== null) {
      fitted.set(
        key,
        fit(content, shape.properties?.[key] ?? shape.additionalProperties, [...keys, written], onUnknown),
      );
    }
  }
  return Object.fromEntries(fitted);
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`).join('\n');
}
