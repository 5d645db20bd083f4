import Ajv, { type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import Ajv2020 from 'ajv/dist/2020.js';
import { booleanOf } from '../../definitions/parse/spelling';
import { isOfType, optionsOf, propertyOf, type Shape } from '../../models/schemas/shape';
import { simplify } from '../../models/schemas/simplify';
import { Refusal } from '../../protocol/errors';
import { isMap } from '../../protocol/is-map';
import { fromJson } from '../arguments';

type Input = Record<string, unknown>;

const MOST_PROBLEMS = 10;

/** A server's patterns may be written for another language. One that cannot be read here is left to the server. */
const regExp = Object.assign(
  (pattern: string) =>
    compiled(pattern, 'u') ?? (/\\[pP]\{/.test(pattern) ? undefined : compiled(pattern, '')) ?? /(?:)/,
  { code: 'regExp' },
);
const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  logger: false,
  code: { regExp },
};

/** Checks a tool's arguments against its whole schema, of which the model may have seen only a looser form. */
export function argumentReader(tool: string, schema: Input): (input: Input) => Input {
  let shape: Shape | undefined;
  let validate: ValidateFunction | undefined;
  return (given) => {
    const top = (shape ??= simplify(schema));
    validate ??= validatorOf(schema, top);

    // Most servers would drop an argument that they do not list, without a word.
    const names = Object.keys(top.properties ?? {});
    const isClosed = names.length > 0 && !top.additionalProperties;
    const isUnknown = (name: string) => isClosed && !propertyOf(top, name) && !top.required?.includes(name);
    const meant = Object.entries(given).filter(([name, value]) => value !== null || !isUnknown(name));
    const input = asDeclared(Object.fromEntries(meant), top) as Input;
    const unknown = Object.keys(input).filter(isUnknown);
    try {
      validate(input);
    } catch {
      // A reference that leads straight back to itself compiles, and then overflows the stack.
      validate = looseValidator(top);
      validate(input);
    }
    const errors = validate.errors ?? [];
    const problems = new Set([...unknown.map((name) => `There is no parameter ${name}.`), ...errors.map(describe)]);
    if (problems.size === 0) return input;
    const listed = [...problems].slice(0, MOST_PROBLEMS).join('\n');
    throw new Refusal(`Wrong arguments for ${tool}. Its parameters: ${names.join(', ') || 'none'}.\n${listed}`);
  };
}

/** Compiles a server's schema. One that is valid in neither draft is checked as far as it can be read. */
function validatorOf(schema: Input, shape: Shape): ValidateFunction {
  const drafts = /draft-0/.test(String(schema.$schema)) ? [Ajv, Ajv2020] : [Ajv2020, Ajv];
  for (const Draft of drafts) {
    try {
      return new Draft(OPTIONS).compile({ ...schema, $async: false });
    } catch {
      continue;
    }
  }
  return looseValidator(shape);
}

function looseValidator(shape: Shape): ValidateFunction {
  return new Ajv(OPTIONS).compile(shape);
}

function compiled(pattern: string, flags: string): RegExp | undefined {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return undefined;
  }
}

function allows(shape: Shape | undefined, value: unknown): boolean {
  return shape !== undefined && optionsOf(shape).some(({ type }) => type && isOfType(value, type));
}

/**
 * Whether a field cannot be null. Models send null to leave a field out, but where allowed it may mean "clear this".
 */
function refusesNull(options: Shape[], name: string): boolean {
  const declared = options.flatMap((option) => propertyOf(option, name) ?? []).flatMap(optionsOf);
  if (declared.length > 0) return !declared.some(({ type }) => isOfType(null, type));
  return options.every(({ type, additionalProperties }) => additionalProperties === false || type === 'null');
}

/** Converts numbers, booleans, lists and objects that came as strings, and drops nulls, wherever those are not allowed. */
function asDeclared(given: unknown, shape: Shape): unknown {
  const options = optionsOf(shape);
  let value = given;
  if (typeof given === 'string' && options.every(({ type }) => type && type !== 'string')) {
    const json = fromJson(given);
    // A long id would lose digits as a number.
    const exact = typeof json === 'number' && Math.abs(json) > Number.MAX_SAFE_INTEGER ? undefined : json;
    value = [exact, booleanOf(given.trim()), [given]].find((one) => allows(shape, one)) ?? given;
  }
  if (Array.isArray(value)) {
    const items = options.find((option) => option.items)?.items;
    return items ? value.map((item) => asDeclared(item, items)) : value;
  }
  if (!isMap(value)) return value;
  const fields = Object.entries(value).filter(([name, field]) => field !== null || !refusesNull(options, name));
  const entries = fields.map(([name, field]) => {
    const shapes = options.map((option) => propertyOf(option, name) ?? option.additionalProperties).filter(isMap);
    return [name, shapes.length > 0 ? asDeclared(field, { anyOf: (shapes as Shape[]).flatMap(optionsOf) }) : field];
  });
  return Object.fromEntries(entries);
}

function describe({ instancePath, message = 'is wrong', params }: ErrorObject): string {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const { additionalProperty, unevaluatedProperty, allowedValues, allowedValue } = params as Input;
  const extra = additionalProperty ?? unevaluatedProperty;
  if (typeof extra === 'string') return `There is no parameter ${[...path, extra].join('.')}.`;
  const allowed = allowedValues ?? allowedValue;
  const choices = allowed === undefined ? '' : `: ${JSON.stringify(allowed).slice(0, 500)}`;
  return `${path.join('.') || 'The arguments'} ${message}${choices}.`;
}
