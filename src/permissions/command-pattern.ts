import type { Rule } from '../protocol/rules';

const OPERATORS = /[|&;<>]+|\$\(|[()`]/g;
const JOINS_COMMANDS = /[|&;<>`]|\$\(/;

const readings = new WeakMap<Rule, string[]>();

/** A restriction's pattern as it is written, and as Swarm spells the commands that its writer can have meant. */
export function readingsOf(rule: Rule): string[] {
  const known = readings.get(rule);
  if (known) return known;
  const meant = rule.pattern.split(/(?<=\*),\s+/).flatMap((written) => {
    const plain = written.replace(/\s+/g, ' ').replace(/(["'])([^\s"']*)\1/g, '$2');
    const spelt = plain.replaceAll('"', "'");
    // Claude Code's `:*` stands for any arguments, or none.
    const open = /:\* /.test(spelt) && !spelt.endsWith('*') ? `${spelt} *` : spelt;
    return [spelt, open.replace(/:\*(?= |$)/g, ' *'), open.replace(/:\*(?= )/g, '').replace(/:\*$/, ' *')];
  });
  const all = [...new Set([rule.pattern, ...meant])];
  readings.set(rule, all);
  return all;
}

/** For a pattern such as `curl * | sh`, which no single command matches: patterns for a line that has been `spaced`. */
export function lineReadingsOf(rule: Rule): string[] {
  return JOINS_COMMANDS.test(rule.pattern) ? readingsOf(rule).map((pattern) => `*${spaced(pattern)}*`) : [];
}

/** Respaces a line, with one space around each word and operator. */
export function spaced(line: string): string {
  return ` ${line.replace(OPERATORS, ' $& ')} `.replace(/\s+/g, ' ');
}
