import { grantedToolName, TOOL_NAMES } from '../../protocol/tools/tool-names';
import { readFrontMatter, type Field, type FrontMatter } from '../parse/front-matter';
import { Unreadable } from '../parse/problem';
import { booleanOf, fold, nearMiss } from '../parse/spelling';
import { findStray, type Line } from './stray';

/** Every key that can take something away from an agent. A file in which one cannot be read is refused. */
const RESTRICTING = [
  ...['tools', 'allowedTools', 'disallowedTools', 'deniedTools', 'excludeTools', 'agents', 'inheritMcp'],
  ...['permission', 'permissions', 'permissionMode', 'readonly', 'commandExecutionPolicy', 'sandbox_mode'],
  ...['disable', 'disabled', 'disable-model-invocation'],
];
const DESCRIBING = [
  ...['name', 'description', 'model', 'mode', 'color', 'maxTurns', 'steps', 'maxSteps', 'skills', 'hooks', 'grants'],
  ...['isolation', 'hidden', 'subagent', 'mainAgent', 'user-invocable', 'argument-hint', 'arguments', 'agent', 'infer'],
  ...['mcpServers', 'temperature', 'when_to_use', 'enabled', 'effort', 'memory', 'background', 'category'],
];
const IS_RESTRICTING = new Set(RESTRICTING.map(fold));
const IS_KNOWN = new Set([...RESTRICTING, ...DESCRIBING].map(fold));

/** A header's values by key, in any spelling of the key. A method given several keys takes the first that is there. */
export class Header {
  constructor(private readonly fields: readonly Field[]) {}

  all(...keys: string[]): Field[] {
    return keys.flatMap((key) => this.fields.filter((field) => fold(field.key) === fold(key)));
  }

  /** A key's value as text. Of a list, the first entry. */
  text(...keys: string[]): string | undefined {
    const [first] = this.all(...keys).flatMap((field) => field.value);
    return (typeof first === 'string' && first.trim()) || undefined;
  }

  flag(...keys: string[]): boolean | undefined {
    const [field] = this.all(...keys);
    if (!field) return undefined;
    return booleanOf(field.value) ?? refuse(field, 'must be true or false');
  }

  /** The keys that are ignored though they were surely meant to count, each with the reason. */
  ignoredKeys(): [Field, string][] {
    return this.fields.flatMap((field): [Field, string][] => {
      if (IS_KNOWN.has(fold(field.key))) return this.all(field.key)[0] === field ? [] : [[field, 'it is given twice.']];
      const meant = nearMiss(field.key, ['name', 'description', 'model', 'mode', 'max_turns', 'isolation']);
      return meant ? [[field, `did you mean \`${meant}\`?`]] : [];
    });
  }

  /** A key's value among `choices`. Letter case and separators do not count. */
  choice<Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    const [field] = this.all(key);
    if (!field) return undefined;
    const written = typeof field.value === 'string' ? fold(field.value) : undefined;
    return choices.find((choice) => fold(choice) === written) ?? refuse(field, `must be one of ${choices.join(', ')}`);
  }
}

export function refuse({ key, line }: Field, problem: string): never {
  throw new Unreadable(`\`${key}\` ${problem}.`, line);
}

/** Splits an agent, command or skill file, and makes sure that no restriction in it has been missed. */
export function readDefinition(text: string): { header?: Header; body: string } {
  const parts = readFrontMatter(text, [...RESTRICTING, ...DESCRIBING]);
  const given = new Set<string>();
  for (const field of parts.fields ?? []) {
    const key = fold(field.key);
    if (IS_RESTRICTING.has(key) && given.has(key)) refuse(field, 'is given twice');
    if (!IS_KNOWN.has(key)) checkUnknown(field);
    given.add(key);
  }
  const missing = RESTRICTING.filter((key) => !given.has(fold(key)));
  const stray = findStray(headerLines(text, parts), missing);
  if (stray) {
    const advice = 'Give it a line of its own, with a colon, between the two --- lines at the top of the file.';
    throw new Unreadable(
      `\`${stray.key}\` seems to be meant here, but is not a key of the header. ${advice}`,
      stray.line + 1,
    );
  }
  return { header: parts.fields && new Header(parts.fields), body: parts.body.trim() };
}

function checkUnknown(field: Field): void {
  const key = fold(field.key);
  const meant = nearMiss(key, RESTRICTING);
  if (meant) refuse(field, `is not a key. Write \`${meant}\`, or remove it`);
  const value = typeof field.value === 'string' ? field.value : '';
  const isTool = !key || grantedToolName(key) || nearMiss(field.key.replace(/.*\s/, ''), TOOL_NAMES);
  if (/^deny\b/i.test(value) || (isTool && /^(?:ask|false|no|off)\b/i.test(value))) {
    refuse(field, 'must be indented under `permission` or `tools`');
  }
}

/** The lines of the header, and of what may have been meant as one. */
function headerLines(text: string, { fields, body, bodyLine }: FrontMatter): Line[] {
  // With its first --- damaged, a header is the start of the body.
  if (!fields)
    return text
      .slice(0, 10_000)
      .replace(/\n## [^]*/, '')
      .split('\n')
      .map((line) => ({ text: line, suspect: true }));

  // A --- too many leaves the rest of the header as the body's first paragraph.
  const paragraph = /^\n{0,2}(?:\n.*\S.*){1,30}/.exec(body)?.[0].split('\n') ?? [];
  const fence = paragraph.findIndex((line, index) => index > 1 && /^\s*---+\s*$/.test(line));
  const last = fields.at(-1);
  if (fence > 0 && last && IS_RESTRICTING.has(fold(last.key)))
    throw new Unreadable(`This --- seems to cut \`${last.key}\` short.`, bodyLine);

  let owner = -1;
  return text.split('\n', bodyLine + Math.max(fence, 0)).map((line, index) => {
    while ((fields[owner + 1]?.line ?? Infinity) <= index + 1) owner++;
    const field = fields[owner];
    const key = field && index < bodyLine ? fold(field.key) : undefined;
    const isNested =
      key !== undefined && typeof field?.value === 'object' && (index >= field.line || IS_KNOWN.has(key));
    return { text: line, suspect: !isNested && !IS_RESTRICTING.has(key ?? '') && !/^\s*#/.test(line) };
  });
}
