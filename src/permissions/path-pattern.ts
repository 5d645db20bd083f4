import { existsSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import type { Rule } from '../protocol/rules';
import { alternatives, withLiteralBrackets } from '../workspace/paths/globs';

const MOST_ALTERNATIVES = 1024;
const ROOT = process.platform === 'win32' ? /^(?:~(?:$|\/)|(?:[a-z]:)?\/+)/i : /^(?:~(?:$|\/)|\/)/;
const WILDCARD = /(?<!\\)[*?]/;
/** Brackets, and parentheses or braces that hold more than a name. */
const SYNTAX = /(?<!\\)(?:\[|[?*+@!]\(|\|.*\)|\{\w+\.\.\w+\})/;
/** A route's parameter, such as `[id]` or `[[...slug]].tsx`. */
const PARAMETER = /^\[+[\w.=]+\]+(?:$|\.)/;

/** One name of a pattern, and through `next` the rest of it. */
export interface Step {
  /** What the name may match. Absent for `**`. */
  names?: RegExp[];
  next?: Step;
  /** What is left of the pattern is nothing but stars. */
  takesAll: boolean;
}

/** The step after a pattern has matched. Everything below matches too. */
export const END: Step = { takesAll: true };

/** One reading of a rule's path pattern. */
export interface Form {
  /** Leading names without wildcards, whose links are to be followed. */
  base: string;
  first: Step;
  leavesWorkspace: boolean;
  /** The pattern was written as a folder's, such as `dist/`. */
  isFolder: boolean;
}

export function restricts(rule: Rule): boolean {
  return rule.action === 'deny' || rule.action === 'ask';
}

export function leavesWorkspace(pattern: string): boolean {
  return /^(?:~|\.\.)(?:$|\/)/.test(pattern) || path.isAbsolute(pattern);
}

/** Where the patterns stand after one more name. With `shallow`, no `**` takes that name. */
export function advance(steps: readonly Step[], name: string, shallow = false): Step[] {
  const after: Step[] = [];
  const add = (step: Step) => after.includes(step) || after.push(step);
  for (let step of steps) {
    for (; step.next && !step.names; step = step.next) if (!shallow) add(step);
    if (!step.next) add(END);
    else if (step.names?.some((pattern) => pattern.test(name))) add(step.next);
  }
  return after;
}

const compiled = new WeakMap<Rule, Form[]>();

/**
 * Compiles a rule's path pattern. The rule matches what any form does. Throws a `Refusal` for too many alternatives.
 */
export function formsOf(rule: Rule): Form[] {
  const known = compiled.get(rule);
  if (known) return known;
  const strict = restricts(rule);
  const forms = (strict ? spellingsOf(rule.pattern) : [rule.pattern]).flatMap((spelling) => {
    const anyDepth = !/\/./.test(spelling) && !/^\.\/?$/.test(spelling);
    return alternatives(spelling, MOST_ALTERNATIVES).flatMap((glob) => read(glob, anyDepth, strict));
  });
  compiled.set(rule, forms);
  return forms;
}

/** Every spelling that a pattern's writer can have meant. A deny or ask rule holds for all of them. */
export function spellingsOf(pattern: string): string[] {
  const listed = [pattern, ...(/[{}]/.test(pattern) ? [] : pattern.split(/,\s+/))];
  const spellings = listed.flatMap((one) => {
    const plain = one.replace(/^\$(?:HOME\b|\{HOME\})/, '~').replace(/:\*$/, '*');
    const slashed = /\\\w/.test(plain) || !/\/|\\[^*]/.test(plain) ? plain.replaceAll('\\', '/') : plain;
    // In .gitignore, a slash in front stands for the project.
    const top = /^\/[^/*?]+/.exec(slashed)?.[0];
    return [one, slashed, ...(top && !existsSync(top) ? [`.${slashed}`] : [])];
  });
  return [...new Set(spellings)];
}

function read(glob: string, anyDepth: boolean, strict: boolean): Form[] {
  if (glob === '') return [];
  const root = ROOT.exec(glob)?.[0] ?? '';
  const names = path.posix
    .normalize(`./${glob.slice(root.length)}`)
    .split('/')
    .filter((name) => name !== '' && name !== '.');
  const outside = root !== '' || names[0] === '..';
  const isFolder = /\/\**$/.test(glob);
  if (names.at(-1) === '**') {
    while (names.at(-1) === '**') names.pop();
    // A final `**` takes in the folder itself, but neither the whole workspace nor the files that a star before it matches.
    if (names.at(-1)?.endsWith('*') ?? !outside) names.push('*');
  }
  const from = (cut: number, rest = names.slice(cut)): Form => ({
    base: root + names.slice(0, cut).join('/').replace(/\\(.)/g, '$1'),
    first: rest.reduceRight((next, name) => stepOf(name, next, strict), END),
    leavesWorkspace: outside,
    isFolder,
  });
  const before = (...signs: RegExp[]) =>
    [...names, '*'].findIndex((name) => signs.some((special) => special.test(name)));
  if (outside) {
    // Only the names after the base are compared without regard to letter case.
    const cuts = [before(WILDCARD), before(WILDCARD, SYNTAX), ...(strict && !root ? [before(/^(?!\.\.$)/)] : [])];
    return [...new Set(cuts)].map((cut) => from(cut));
  }
  const whole = from(0, anyDepth ? ['**', ...names] : names);
  // A restriction also holds for the target of a link that it names.
  return strict && before(WILDCARD) > 0 ? [whole, from(before(WILDCARD))] : [whole];
}

/**
 * Compiles one name of a pattern. Brackets match literally, as in `app/(staff)/[id]`, and where they can, as globs too.
 */
function stepOf(name: string, next: Step, strict: boolean): Step {
  const takesAll = /^\*+$/.test(name) && next.takesAll;
  if (name === '**') return { next, takesAll };
  const isSyntax = SYNTAX.test(name) && (strict || !PARAMETER.test(name));
  const globs = [withLiteralBrackets(name), ...(isSyntax ? [name] : [])];
  // Some file systems ignore letter case and how an accent is encoded, so a restriction does too.
  const spelt = strict ? globs.flatMap((glob) => [glob, glob.normalize('NFC'), glob.normalize('NFD')]) : globs;
  const options = { dot: true, nonegate: true, posix: true, fastpaths: false, flags: strict ? 'is' : 's' };
  return { names: [...new Set(spelt)].map((glob) => picomatch.makeRe(glob, options)), next, takesAll };
}
