import { READ_ONLY } from '../../permissions/access';
import { matchesWildcard } from '../../permissions/match';
import type { Rule } from '../../protocol/rules';
import { DELEGATION_TOOLS } from '../../protocol/tools/tool-names';
import { BROADER_SUBJECT, whollyDenied, withoutAllows } from './rules';

export interface ToolsAndRules {
  tools: string[];
  rules: Rule[];
}

const STRICTNESS: Rule['action'][] = ['allow', 'defer', 'ask', 'deny'];

/** The tools and rules that both arguments allow. Only `limits` can approve anything. */
export function within(limits: ToolsAndRules, bound: ToolsAndRules): ToolsAndRules {
  const tools = [
    ...limits.tools.filter((tool) => hasTool(bound, tool)),
    ...bound.tools.filter((tool) => hasTool(limits, tool)),
  ];
  return narrow({ tools, rules: limits.rules }, withoutAllows(bound.rules));
}

export function hasTool({ tools }: ToolsAndRules, tool: string): boolean {
  return tools.some((pattern) => matchesWildcard(pattern, tool));
}

/** Adds rules that deny or ask, with their exceptions. None of them undoes what was denied or asked before. */
export function narrow({ tools, rules }: ToolsAndRules, added: Rule[]): ToolsAndRules {
  const all = [...rules, ...added.flatMap((rule) => (rule.action === 'deny' ? rule : withEarlierLimits(rules, rule)))];
  const left = new Set(tools.filter((tool) => !whollyDenied(tool, all)));
  const companions = { Bash: ['BashOutput', 'KillShell'], DelegateTask: DELEGATION_TOOLS };
  for (const [tool, group] of Object.entries(companions)) {
    if (!left.has(tool)) group.forEach((companion) => left.delete(companion));
  }
  return { tools: [...left], rules: all };
}

/** The rules to append for `added`. The last match wins, so they repeat what the earlier rules say within its reach. */
function withEarlierLimits(earlier: Rule[], added: Rule): Rule[] {
  const covering = earlier.findLastIndex(
    (rule) => coversSubject(rule.subject, added.subject) && matchesWildcard(rule.pattern, added.pattern),
  );
  let kept: Rule[] = [{ ...added, action: earlier[covering]?.action ?? 'defer' }];
  for (const rule of earlier.slice(covering + 1)) {
    const subject = narrower(rule.subject, added.subject, coversSubject);
    const pattern = narrower(rule.pattern, added.pattern, matchesWildcard);
    if (!subject && !(rule.subject.includes('*') && added.subject.includes('*'))) continue;
    // Where no one rule can say what the two share, the restriction is kept wider than it was.
    if (subject && pattern !== undefined) kept.push({ subject, pattern, action: rule.action });
    else if (rule.action === 'deny') kept.push({ ...rule, subject: subject ?? rule.subject });
    else if (!areOtherCommands(rule, added)) kept = atLeast(rule.action, kept);
  }
  return added.action === 'ask' ? atLeast('ask', kept) : kept;
}

function atLeast(action: Rule['action'], rules: Rule[]): Rule[] {
  return rules.map((rule) =>
    STRICTNESS.indexOf(rule.action) < STRICTNESS.indexOf(action) ? { ...rule, action } : rule,
  );
}

function coversSubject(outer: string, inner: string): boolean {
  return matchesWildcard(outer, inner) || BROADER_SUBJECT.get(inner) === outer;
}

function narrower(a: string, b: string, covers: (outer: string, inner: string) => boolean): string | undefined {
  return covers(b, a) ? a : covers(a, b) ? b : undefined;
}

function areOtherCommands(a: Rule, b: Rule): boolean {
  if (a.pattern === READ_ONLY || b.pattern === READ_ONLY) return false;
  const [one = '', other = ''] = [a, b].map(({ pattern }) => pattern.replace(/ ?\*.*/s, ''));
  return a.subject === 'bash' && !one.startsWith(other) && !other.startsWith(one);
}
