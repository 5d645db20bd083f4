import { isMap } from '../../protocol/is-map';
import { both, either, mergeSameType, ONE_OF_HINT } from './combine';
import { BOUNDS, COUNTS, isOfType, optionsOf, typeOf, TYPES, type JsonType, type Shape } from './shape';

type Schema = Record<string, unknown>;

const DEEPEST = 24;
/** References can multiply a schema's size, so they are followed less far until the copies fit. */
const MOST_COPIES = 1000;
const REFERENCE_DEPTHS = [8, 4, 3, 2, 1];

const SIGNS: [JsonType, string[]][] = [
  ['object', ['properties', 'additionalProperties', 'patternProperties']],
  ['array', ['items', 'prefixItems']],
  ['string', ['pattern', 'minLength', 'maxLength']],
  ['number', ['minimum', 'maximum']],
];

/**
 * Any schema of a tool's arguments, valid or not, as one object with no references. It may allow more than the schema.
 */
export function simplify(schema: unknown): Shape {
  let shape: Shape = {};
  for (const depth of REFERENCE_DEPTHS) {
    const reader = new Reader(schema, depth);
    shape = reader.read(schema, 0, [schema]);
    if (reader.copies <= MOST_COPIES) break;
  }
  const top = mergeSameType(optionsOf(shape).filter(({ type }) => type === 'object'));
  const { description, properties = {}, required, additionalProperties } = top;
  return defined({ type: 'object', description, properties, required, additionalProperties });
}

class Reader {
  copies = 0;
  private anchors?: Map<string, unknown>;

  constructor(
    private readonly root: unknown,
    private readonly referenceDepth: number,
  ) {}

  /** `trail` holds the root and the references that led here. */
  read(schema: unknown, depth: number, trail: unknown[]): Shape {
    if (!isMap(schema) || depth > DEEPEST) return {};
    if (trail.length > 1) this.copies++;
    const inner = (one: unknown) => this.read(one, depth + 1, trail);
    const types = typesOf(schema);
    const options = types.map((type) => ofType(type, schema, inner));
    let shape = options.length > 0 ? either(options) : {};

    const reference = schema.$ref ?? schema.$dynamicRef ?? schema.$recursiveRef;
    if (typeof reference === 'string') shape = both(shape, this.follow(reference, depth, trail));
    for (const part of listOf(schema.allOf)) shape = both(shape, inner(part));
    for (const union of [schema.anyOf, schema.oneOf]) {
      const parts = listOf(union).filter((part) => part !== false);
      // An option such as `{ required: ['id'] }` leaves its type to the schema around it.
      const typed = parts.map((part) => (isMap(part) && shape.type ? { type: shape.type, ...part } : part));
      if (typed.length > 0) shape = both(shape, either(typed.map(inner)));
    }
    for (const branch of [schema.then, schema.else, ...Object.values(objectOf(schema.dependentSchemas))]) {
      const { properties } = inner(branch);
      if (properties && shape.type === 'object') shape = both(shape, { properties });
    }
    if (schema.nullable === true && shape.type) shape = either([shape, { type: 'null' }]);

    const own = typeof schema.description === 'string' ? schema.description : undefined;
    const hint = shape.description?.startsWith(ONE_OF_HINT) && own ? ` ${shape.description}` : '';
    return defined({
      ...shape,
      description: own ? own + hint : shape.description,
      default: schema.default ?? shape.default,
    });
  }

  private follow(reference: string, depth: number, trail: unknown[]): Shape {
    const target = this.find(reference);
    if (!isMap(target)) return {};
    if (!trail.includes(target) && trail.length <= this.referenceDepth && this.copies <= MOST_COPIES)
      return this.read(target, depth + 1, [...trail, target]);
    const [type, ...others] = typesOf(target);
    if (!type || others.length > 0) return {};
    const names = Object.keys(objectOf(target.properties));
    if (type !== 'object') return { type };
    return defined({ type, description: names[0] && `Its fields: ${names.join(', ')}.`, additionalProperties: true });
  }

  /** Resolves a reference within the schema. Nothing is fetched. */
  private find(reference: string): unknown {
    const [base = '', pointer = ''] = reference.split('#');
    this.anchors ??= anchorsIn(this.root);
    if (pointer && !pointer.startsWith('/')) return this.anchors.get(`#${pointer}`);
    let target = base ? this.anchors.get(base) : this.root;
    for (const step of pointer.split('/').slice(1)) {
      const key = unescape(step).replaceAll('~1', '/').replaceAll('~0', '~');
      target = typeof target === 'object' && target && Object.hasOwn(target, key) ? (target as Schema)[key] : undefined;
    }
    return target;
  }
}

function anchorsIn(root: unknown): Map<string, unknown> {
  const anchors = new Map<string, unknown>();
  const nodes = new Set([root]);
  for (const node of nodes) {
    if (typeof node !== 'object' || node === null) continue;
    const { $id, $anchor, $dynamicAnchor } = node as Schema;
    if (typeof $id === 'string') anchors.set($id, node);
    for (const name of [$anchor, $dynamicAnchor]) if (typeof name === 'string') anchors.set(`#${name}`, node);
    for (const child of Object.values(node)) nodes.add(child);
  }
  return anchors;
}

function typesOf(schema: Schema): JsonType[] {
  const values = valuesOf(schema);
  const stated = [schema.type].flat().flatMap((name) => TYPES.filter((type) => type === String(name).toLowerCase()));
  const fitting = stated.filter((type) => !values || values.some((value) => isOfType(value, type)));
  if (fitting.length > 0) return [...new Set(fitting)];
  if (values) return [...new Set(values.map(typeOf))];
  return SIGNS.filter(([, signs]) => signs.some((sign) => sign in schema))
    .slice(0, 1)
    .map(([type]) => type);
}

function valuesOf(schema: Schema): unknown[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  return listOf(schema.enum).length > 0 ? [...new Set(listOf(schema.enum))] : undefined;
}

function ofType(type: JsonType, schema: Schema, read: (schema: unknown) => Shape): Shape {
  const shape: Shape = { type };
  if (type === 'null') return shape;
  if (type === 'object') Object.assign(shape, fieldsOf(schema, read));
  if (type === 'array') {
    const items = [schema.prefixItems, schema.items].flat().filter(isMap).map(read);
    if (items.length > 0) shape.items = items.length > 1 ? either(items) : items[0];
  }
  shape.enum = valuesOf(schema)?.filter((value) => isOfType(value, type));
  for (const keyword of type === 'string' ? (['format', 'pattern'] as const) : []) {
    if (typeof schema[keyword] === 'string') shape[keyword] = schema[keyword];
  }
  for (const keyword of type === 'number' || type === 'integer' ? BOUNDS : []) {
    const bound = schema[keyword];
    if (typeof bound === 'number' && (keyword !== 'multipleOf' || bound > 0)) shape[keyword] = bound;
  }
  for (const keyword of COUNTS) {
    const count = schema[keyword];
    const applies = type === (keyword.endsWith('Length') ? 'string' : 'array');
    if (applies && typeof count === 'number' && Number.isSafeInteger(count) && count >= 0) shape[keyword] = count;
  }
  return defined(shape);
}

function fieldsOf(schema: Schema, read: (schema: unknown) => Shape): Shape {
  const entries = Object.entries(objectOf(schema.properties)).filter(([, one]) => one !== false);
  const required = [...new Set(listOf(schema.required))].filter((name) => typeof name === 'string');
  const others = schema.patternProperties ? true : (schema.additionalProperties ?? schema.unevaluatedProperties);
  return {
    properties: schema.properties ? Object.fromEntries(entries.map(([name, one]) => [name, read(one)])) : undefined,
    required: required.length > 0 ? required : undefined,
    additionalProperties: isMap(others) ? read(others) : typeof others === 'boolean' ? others : undefined,
  };
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function objectOf(value: unknown): Schema {
  return isMap(value) ? value : {};
}

function defined(shape: Shape): Shape {
  return Object.fromEntries(Object.entries(shape).filter(([, value]) => value !== undefined));
}
