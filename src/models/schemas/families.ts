import { groupBy, mergeSameType } from './combine';
import { COUNTS, HOLDS, isOfType, propertyOf, REAL_NAME, TYPES, withNote, type Shape } from './shape';
import { simplify } from './simplify';

/** The model family whose rules a tool's schema must meet. `other` suits the strictest of the remaining servers. */
export type Family = 'anthropic' | 'openai' | 'gemini' | 'other';

interface Rules {
  /** The characters that a property's name may not have. */
  refusedInNames?: RegExp;
  /** Reduces one node. Its children are reduced afterwards. */
  node: (shape: Shape) => Shape;
}

const LONGEST_NAME = 64;
/** The largest count in a schema. llama.cpp unrolls a count into grammar rules, and refuses too many. */
const LARGEST_COUNT = 1000;
const NOT_IN_ANTHROPIC_NAMES = /[^\w.-]/g;
const OPENAI_FORMATS = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
const ANY_VALUE: Shape[] = TYPES.filter((type) => type !== 'integer').map((type) => ({ type }));

const RULES: Record<Family, Rules> = {
  anthropic: { refusedInNames: NOT_IN_ANTHROPIC_NAMES, node: withPortablePattern },
  openai: {
    node: (shape) => inWords(withPortablePattern(shape), OPENAI_FORMATS.test(shape.format ?? '') ? [] : ['format']),
  },
  gemini: { refusedInNames: /\W|^(?=\d)/g, node: forGemini },
  // A gateway may have Claude behind any name.
  other: { refusedInNames: NOT_IN_ANTHROPIC_NAMES, node: forOthers },
};

/** The family that a model's name suggests, wherever it is served. */
export function familyOf(model: string): Family {
  if (/gemini/i.test(model)) return 'gemini';
  if (/claude/i.test(model)) return 'anthropic';
  return /(^|\/)(gpt-\d|o\d\b|codex)/i.test(model) ? 'openai' : 'other';
}

/**
 * Any schema of a tool's arguments, as the family accepts it. What it cannot take as a keyword goes into a description.
 */
export function reduceSchema(schema: unknown, family: Family): Shape {
  const top = withChildren(simplify(schema), RULES[family]);
  if (family === 'gemini') delete top.additionalProperties;
  return top;
}

function reduce(shape: Shape, rules: Rules): Shape {
  return withChildren(rules.node(shape), rules);
}

function withChildren(shape: Shape, rules: Rules): Shape {
  const { type, anyOf, items = {}, required, additionalProperties: others } = shape;
  const reduced = { ...shape };
  if (anyOf) reduced.anyOf = anyOf.map((option) => reduce(option, rules));
  if (type === 'array') reduced.items = reduce(items, rules);
  if (typeof others === 'object') reduced.additionalProperties = reduce(others, rules);
  if (type !== 'object' || !(shape.properties ?? required)) return reduced;

  const names = wireNames([...new Set([...Object.keys(shape.properties ?? {}), ...(required ?? [])])], rules);
  reduced.properties = Object.fromEntries(
    [...names].map(([name, wire]) => {
      const property = reduce(propertyOf(shape, name) ?? {}, rules);
      return [wire, wire === name ? property : { ...property, [REAL_NAME]: name }];
    }),
  );
  if (required) reduced.required = required.map((name) => names.get(name) ?? name);
  return reduced;
}

function wireNames(names: string[], { refusedInNames }: Rules): Map<string, string> {
  const taken = new Set(names);
  return new Map(
    names.map((name) => {
      const plain = refusedInNames ? name.replace(refusedInNames, '_').slice(0, LONGEST_NAME) || '_' : name;
      if (plain === name) return [name, name];
      let wire = plain;
      for (let count = 2; taken.has(wire); count++) wire = `${plain.slice(0, LONGEST_NAME - 8)}_${count}`;
      taken.add(wire);
      return [name, wire];
    }),
  );
}

function inWords(shape: Shape, keywords: readonly Exclude<keyof Shape, symbol>[]): Shape {
  let said = shape;
  for (const keyword of keywords) {
    const value = shape[keyword];
    if (value === undefined) continue;
    said = withNote(said, `(${keyword}: ${typeof value === 'string' ? value : JSON.stringify(value)})`);
    delete said[keyword];
  }
  return said;
}

/** Providers compile patterns with Python's or Rust's engine, so only the syntax that all engines share is sent. */
function withPortablePattern(shape: Shape): Shape {
  const { pattern } = shape;
  if (pattern === undefined) return shape;
  const plain = pattern.replace(/\\[dDwWsSnrt\\^$.*+?()[\]{}|/-]/g, 'x');
  return /\\|\(\?(?!:)|\[\^?\]|\[[^\]]*\[|\d{4}/.test(plain) || !compiles(pattern)
    ? inWords(shape, ['pattern'])
    : shape;
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

/**
 * Servers that turn a schema into a grammar know few patterns and formats, and some want a type on all that is
 * described.
 */
function forOthers(shape: Shape): Shape {
  const large = COUNTS.filter((keyword) => (shape[keyword] ?? 0) > LARGEST_COUNT);
  const said = inWords(shape, ['pattern', 'format', ...large]);
  return said.type || said.anyOf || Object.keys(said).length === 0 ? said : { ...said, anyOf: ANY_VALUE };
}

/** Gemini wants one type for each value, fields for each object, and only strings in an `enum`. */
function forGemini({ anyOf, additionalProperties: others, ...shape }: Shape): Shape {
  if (anyOf) {
    const options = anyOf.filter(({ type }) => type !== 'null');
    const kinds = groupBy(options, ({ type }) => type).map(mergeSameType);
    const nullable = options.length < anyOf.length && { nullable: true };
    if (kinds.length === 1) return forGemini({ ...kinds[0], ...shape, ...nullable });
    return asText(shape, anyOf);
  }
  if (!shape.type || shape.type === 'null') return asText(shape, shape.type ? [{ type: 'null' }] : ANY_VALUE);
  if (shape.type === 'object' && (others || Object.keys(shape.properties ?? {}).length === 0)) {
    const { description: _, ...object } = shape;
    return asText(shape, [{ ...object, additionalProperties: typeof others === 'object' ? others : undefined }]);
  }
  if (shape.type === 'integer' && shape.exclusiveMinimum !== undefined) {
    shape.minimum = Math.floor(shape.exclusiveMinimum) + 1;
    delete shape.exclusiveMinimum;
  }
  return inWords(shape, [
    'pattern',
    'exclusiveMinimum',
    'exclusiveMaximum',
    'multipleOf',
    'default',
    ...(shape.format === 'date-time' ? [] : (['format'] as const)),
    ...(shape.enum?.every((value) => value && isOfType(value, 'string')) ? [] : (['enum'] as const)),
  ]);
}

/** A string that holds the value as JSON. It is read back before the tool sees it. */
function asText({ description }: Shape, options: Shape[]): Shape {
  const what = options === ANY_VALUE ? 'Any value' : options.map((option) => JSON.stringify(option)).join(' or ');
  const text = withNote({ type: 'string', description }, `Written as JSON: ${what}.`);
  return { ...text, [HOLDS]: options.flatMap(({ type }) => type ?? []) };
}
