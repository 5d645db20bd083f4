import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import { booleanOf } from '../definitions/parse/spelling';
import { Refusal } from '../protocol/errors';
import { isMap } from '../protocol/is-map';
import { foldName, otherNames } from '../protocol/tools/argument-names';
import { splitList } from '../workspace/paths/globs';

type Schema = z.core.JSONSchema.JSONSchema;

/** What one tool accepts besides its parameters and their usual other names, at any depth. */
export interface Spellings {
  /** Other names, by parameter: `{ name: ['skill'] }`. */
  aliases?: Record<string, readonly string[] | undefined>;
  /** Arguments that can be ignored without changing what the call does. */
  harmless?: readonly string[];
}

/** Arguments that only say why a call is made, and are ignored. */
const HARMLESS = ['description', 'explanation', 'justification', 'reason', 'instruction', 'goal', 'task_progress'];
/** Lists whose items are names, so that a comma in a text parts them. */
const LISTS_OF_NAMES = ['files', 'tools', 'after', 'ignore', 'labels'];

/** A model's arguments under the schema's own names and types, and what could not be placed. */
export function readArguments(input: unknown, root: Schema, { aliases = {}, harmless = [] }: Spellings) {
  const problems: string[] = [];
  const ignored = new Set([...HARMLESS, ...harmless].map(foldName));

  const readValue = (given: unknown, schema: Schema, place: string): unknown => {
    const value = typeof given === 'string' ? fromText(given, schema, place) : given;
    if (schema.properties && isMap(value)) return readObject(value, schema.properties, place);
    if (schema.type !== 'array' || !isMap(schema.items)) return value;
    const items: unknown = isMap(value) ? [value] : value;
    const itemSchema: Schema = schema.items;
    return Array.isArray(items) ? items.map((item, index) => readValue(item, itemSchema, `${place}[${index}]`)) : items;
  };

  const readObject = (object: Record<string, unknown>, properties: Record<string, Schema | boolean>, place: string) => {
    const names = Object.keys(properties);
    const at = (name: string) => (place ? `${place}.${name}` : name);
    const found = new Map<string, { key: string; value: unknown }>();
    // A remark stands for a parameter only when nothing else does, so remarks come last.
    const isRemark = (key: string) =>
      ignored.has(foldName(key)) && !names.some((one) => foldName(one) === foldName(key));
    const entries = Object.entries(object).sort(([a], [b]) => Number(isRemark(a)) - Number(isRemark(b)));
    for (const [key, given] of entries) {
      const isKey = (spelling: string) => foldName(spelling) === foldName(key);
      const name =
        names.find(isKey) ??
        names.find((one) => aliases[one]?.some(isKey)) ??
        names.find((one) => otherNames(one).some(isKey));
      // Many models send null for a parameter that they mean to leave out.
      if (given === null || (isRemark(key) && (!name || found.has(name)))) continue;
      if (!name) {
        problems.push(`There is no parameter ${at(key)}.`);
        continue;
      }
      const schema = properties[name];
      const value = isMap(schema) ? readValue(given, schema, at(name)) : given;
      const earlier = found.get(name);
      if (earlier && !isDeepStrictEqual(earlier.value, value)) {
        problems.push(`${at(earlier.key)} and ${at(key)} are one parameter, and their values differ. Give one.`);
      } else if (value !== undefined) found.set(name, { key, value });
    }
    return Object.fromEntries([...found].map(([name, { value }]) => [name, value]));
  };

  return { value: readValue(input, root, ''), problems };
}

/** Converts text to the schema's type. Text with no clear meaning stays as it is, for the schema to refuse. */
function fromText(text: string, { type, enum: choices }: Schema, place: string): unknown {
  if (choices) return choices.find((choice) => foldName(String(choice)) === foldName(text)) ?? text;
  if (type === 'string' || type === undefined) return text;
  const trimmed = text.trim();
  if (/^(?:null|None)?$/.test(trimmed)) return undefined;
  if (type === 'boolean') return booleanOf(trimmed) ?? text;
  if (type === 'number' || type === 'integer') return /^-?\d+(?:\.\d+)?$/.test(trimmed) ? Number(trimmed) : text;
  // `[id]/page.tsx` and `{a,b}/**` are names, not JSON.
  if (/^(?:\[\s*[\]{"']|\{\s*["'}]|\[[-\d,\s]+\]$)/.test(trimmed)) return fromJson(trimmed) ?? text;
  if (type !== 'array') return text;
  return LISTS_OF_NAMES.includes(place.replace(/.*\./, '')) ? splitList(trimmed) : [text];
}

/** Parses JSON, also with Python's single quotes where no escape or other quote makes them ambiguous. */
export function fromJson(text: string): unknown {
  try {
    return JSON.parse(/["\\]/.test(text) ? text : text.replaceAll("'", '"'));
  } catch {
    return undefined;
  }
}

/** The value of a setting that several parameters can give. Throws a `Refusal` if they disagree. */
export function agreed<Value>(readings: Record<string, Value | undefined>): Value | undefined {
  const given = Object.entries(readings).filter(([, value]) => value !== undefined);
  if (new Set(given.map(([, value]) => value)).size <= 1) return given[0]?.[1];
  throw new Refusal(`${given.map(([name]) => name).join(' and ')} disagree, so nothing was done. Give one.`);
}
