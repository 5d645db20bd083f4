export const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'] as const;
export type JsonType = (typeof TYPES)[number];

export const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'] as const;
export const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems'] as const;

// Symbols, so that they are not sent.
/** On a property that goes by another name: the one that its tool knows. */
export const REAL_NAME = Symbol('real name');
/** On a string that stands for JSON: the types that it may hold. */
export const HOLDS = Symbol('holds');

/** The part of JSON Schema that providers share. It has a `type`, or `anyOf`, or neither and then allows anything. */
export type Shape = {
  type?: JsonType;
  anyOf?: Shape[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  format?: string;
  pattern?: string;
  nullable?: boolean;
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: boolean | Shape;
  [REAL_NAME]?: string;
  [HOLDS]?: readonly JsonType[];
} & Partial<Record<(typeof BOUNDS)[number] | (typeof COUNTS)[number], number>>;

export function typeOf(value: unknown): JsonType {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return Number.isInteger(value) ? 'integer' : (typeof value as JsonType);
}

export function isOfType(value: unknown, type: JsonType | undefined): boolean {
  return !type || type === typeOf(value) || (type === 'number' && typeof value === 'number');
}

export function optionsOf(shape: Shape): Shape[] {
  return shape.anyOf ?? [shape];
}

export function propertyOf({ properties = {} }: Shape, name: string): Shape | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

/** Adds a sentence to the description, for what a provider cannot be told in keywords. */
export function withNote(shape: Shape, sentence: string): Shape {
  const before = shape.description?.replace(/(?<=[^.!?\s])$/, '.');
  return { ...shape, description: before ? `${before} ${sentence}` : sentence };
}
