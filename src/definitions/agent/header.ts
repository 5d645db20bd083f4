import { builtInToolName } from '../../protocol/tool-names';
import { readFrontMatter, type Field } from '../files/front-matter';
import { Unreadable } from '../problem';
import { booleanOf, fold, nearMiss } from '../spelling';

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

  /** Of a list, its first entry. */
  text(...keys: string[]): string | undefined {
    const [first] = this.all(...keys).flatMap((field) => field.value);
    return (typeof first === 'string' && first.trim()) || undefined;
  }

  flag(...keys: string[]): boolean | undefined {
    const [field] = this.all(...keys);
    if (!field) return undefined;
    return booleanOf(field.value) ?? refuse(field, 'must be true or false');
  }

  /** Letter case and separators do not count. */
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
  const { fields, body, bodyLine } = readFrontMatter(text, [...RESTRICTING, ...DESCRIBING]);
  const given = new Set<string>();
  for (const field of fields ?? []) {
    const key = fold(field.key);
    if (IS_RESTRICTING.has(key) && given.has(key)) refuse(field, 'is given twice');
    given.add(key);
  }
  for (const field of fields ?? []) check(field, given);

  // A damaged or misplaced --- line leaves the header, or its end, at the top of the body.
  const top = fields
    ? (/^\s*\S.*(?:\n.*\S.*)*/.exec(body)?.[0] ?? '')
    : (body.slice(0, 10_000).split('\n## ')[0] ?? '');
  const fence = top.search(/(?<=\S[^]*?\n)[^\S\n]*--+[^\S\n]*$/m);
  const stray = strayRestriction(fields ? top.slice(0, Math.max(fence, 0)) : top, given, bodyLine);
  if (stray) refuse(stray, 'is outside the header. Put it between two --- lines at the top of the file');
  if (fields && fence >= 0 && /^\n +\S/.test(top)) throw new Unreadable('This --- cuts the header short.', bodyLine);
  return { header: fields && new Header(fields), body: body.trim() };
}

function check(field: Field, given: ReadonlySet<string>): void {
  const key = fold(field.key);
  if (!IS_KNOWN.has(key)) {
    const meant = nearMiss(key, RESTRICTING) ?? RESTRICTING.find((known) => field.key.endsWith(` ${known}`));
    if (meant) refuse(field, `is not a key. Write \`${meant}\`, or remove it`);
    const isRule = typeof field.value === 'string' && /^(?:deny|ask|false|no|off)$/i.test(field.value);
    if (isRule && (builtInToolName(key) || !key)) refuse(field, 'must be indented under `permission` or `tools`');
  }
  if (IS_RESTRICTING.has(key) || typeof field.value !== 'string') return;
  const stray = strayRestriction(field.value, given, field.line);
  if (stray) refuse(stray, `has become part of \`${field.key}\`. Start a line with it, followed by a colon`);
}

const KEY_IN_TEXT = new RegExp(`(${RESTRICTING.join('|')})[^\\S\\n]?(:|=|(?= ))\\s*(?=([^]{0,40}))`, 'gi');
const VALUE =
  /^(?:[[{*]|(?:true|yes|on|off|plan|deny)[^\S\n]*(?:\n|$)|["']?[\w*]+["']?: *(?:deny|ask|allow|false|\n))/i;

/** Finds a restriction that broken indentation or punctuation has turned into prose. */
function strayRestriction(text: string, given: ReadonlySet<string>, firstLine: number): Field | undefined {
  for (const { 1: key = '', 2: colon, 3: rest = '', index } of text.matchAll(KEY_IN_TEXT)) {
    if (given.has(fold(key)) || (!colon && index > 0 && text[index - 1] !== '\n')) continue;
    const [, word = ''] = /^(?:- +)?["']?([\w-]+)["']?(?:[,(\n]| - |$)/.exec(rest) ?? [];
    if (builtInToolName(word) || (VALUE.test(rest) && !rest.startsWith('**'))) {
      return { key, value: rest, line: firstLine + text.slice(0, index).split('\n').length - 1 };
    }
  }
  return undefined;
}
