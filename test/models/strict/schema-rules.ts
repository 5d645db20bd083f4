import Ajv2020 from 'ajv/dist/2020.js';

// What each provider is documented or reported to refuse in a tool's schema. Nothing here comes from src.

const ajv = new Ajv2020({ strict: false, logger: false });

/** Every schema within one, with its path. */
function* nodes(schema, path = 'parameters') {
  yield [schema, path];
  if (typeof schema !== 'object' || schema === null) return;
  for (const map of ['properties', '$defs', 'definitions', 'patternProperties'])
    for (const [name, child] of Object.entries(schema[map] ?? {})) yield* nodes(child, `${path}.${map}[${name}]`);
  for (const key of ['items', 'prefixItems', 'anyOf', 'oneOf', 'allOf', 'not', 'additionalProperties'])
    if (typeof schema[key] === 'object')
      for (const child of [schema[key]].flat()) yield* nodes(child, `${path}.${key}`);
}

function first(schema, rule): string | undefined {
  for (const [node, path] of nodes(schema)) {
    const objection = rule(node, path === 'parameters');
    if (objection) return `${path}: ${objection}`;
  }
  return undefined;
}

const badName = (node, allowed: RegExp) => Object.keys(node?.properties ?? {}).some((name) => !allowed.test(name));

export function anthropicSchema(schema) {
  if (schema.type !== 'object') return "type: Input should be 'object'";
  if (schema.anyOf || schema.oneOf || schema.allOf)
    return 'input_schema does not support oneOf, allOf, or anyOf at the top level';
  if (!ajv.validateSchema(schema)) return 'JSON schema is invalid. It must match JSON Schema draft 2020-12';
  return first(schema, (node) => badName(node, /^[a-zA-Z0-9_.-]{1,64}$/) && 'Property keys should match pattern');
}

export function openAiSchema(schema) {
  if (schema.type !== 'object' || ['oneOf', 'anyOf', 'allOf', 'enum', 'const', 'not'].some((key) => key in schema))
    return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not' at the top level";
  if (!schema.properties) return 'object schema missing properties';
  if (!ajv.validateSchema(schema)) return 'it is not valid under any of the given schemas';
  return first(schema, (node) => {
    if ([node.type].flat().includes('array') && !node.items) return 'array schema missing items';
    if (/\\[pPk0]|\\u\{|\(\?<[a-z]|\[\^\]|^\*/.test(node.pattern ?? '')) return `'${node.pattern}' is not a 'regex'`;
    return node.$ref && !schema.$defs?.[node.$ref.replace('#/$defs/', '')] && 'reference to an unknown component';
  });
}

const GEMINI_FIELDS = new Set(
  `type format title description nullable enum items minItems maxItems properties required minProperties maxProperties
  minLength maxLength pattern example anyOf propertyOrdering default minimum maximum`.split(/\s+/),
);

export function geminiSchema(schema) {
  return first(schema, (node) => {
    if (typeof node !== 'object') return 'Invalid value';
    const unknown = Object.keys(node).find((key) => !GEMINI_FIELDS.has(key));
    if (unknown) return `Unknown name "${unknown}": Cannot find field.`;
    if (node.anyOf) return Object.keys(node).length > 1 && 'when using any_of, it must be the only field set';
    if (!/^(string|number|integer|boolean|array|object)$/.test(node.type)) return "didn't specify the type field";
    if (node.enum && (node.type !== 'string' || node.enum.some((value) => typeof value !== 'string')))
      return 'enum: only allowed for STRING type';
    if (node.enum?.includes('')) return 'enum: cannot be empty';
    if (node.type === 'string' && node.format && !/^(enum|date-time)$/.test(node.format))
      return "format: only 'enum' and 'date-time' are supported for STRING type";
    if (node.type === 'array' && (!node.items || Array.isArray(node.items))) return 'items: missing field';
    if (node.type !== 'object') return (node.properties || node.required) && 'only allowed for OBJECT type';
    if (Object.keys(node.properties ?? {}).length === 0) return 'properties: should be non-empty for OBJECT type';
    if (node.required?.some((name) => !Object.hasOwn(node.properties, name)))
      return 'required: property is not defined';
    return badName(node, /^[a-zA-Z_]\w{0,63}$/) && 'Invalid parameter name';
  });
}

/** The refusals of llama.cpp, Ollama, Moonshot and Fireworks together, since `custom` may be any of them. */
export function otherSchema(schema) {
  if (!ajv.validateSchema(schema)) return 'invalid JSON schema';
  return first(schema, (node, isTop) => {
    if (typeof node !== 'object') return 'cannot unmarshal bool';
    if (Array.isArray(node.type)) return 'cannot unmarshal array into a field of type string';
    if (node.$ref && !schema.$defs?.[node.$ref.replace('#/$defs/', '')]) return 'references must start with #/$defs/';
    if (node.anyOf && (node.type || isTop)) return 'when using anyOf, type should be defined in anyOf items';
    if (node.pattern && (!/^\^.*\$$/.test(node.pattern) || /\\[a-zA-Z]|\(\?/.test(node.pattern)))
      return "Pattern must start with '^' and end with '$'";
    if (node.maxLength > 2000 || node.maxItems > 2000) return 'number of repetitions exceeds sane defaults';
    return node.description && !node.type && !node.anyOf && 'could not understand the instance';
  });
}
