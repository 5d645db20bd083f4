import { devNull } from 'node:os';
import { formatRule, type Mode, type Rule } from '../protocol/rules';
import { artifactsFolder, isInside } from '../workspace/paths';
import type { Access } from './access';
import { pathGuards } from './guarded-paths';
import { findRule, isCatchAll, type Places } from './match';

/** What an agent's definition says that it may do. */
export interface Limits {
  name: string;
  tools: readonly string[];
  rules: readonly Rule[];
}

export interface Policy {
  mode: Mode;
  agent: Limits;
  /** Those whose limits bind their team, which is all without `grants: all`. */
  ancestors: readonly Limits[];
  user: readonly Rule[];
  project: readonly Rule[];
  /** What the user has allowed at a prompt. */
  granted: readonly Rule[];
  places: Places;
  /** Whether a sandbox will hold the checkout read-only for an agent that may not edit. */
  sandboxed: boolean;
}

export interface Decision {
  action: 'allow' | 'ask' | 'deny';
  /** Given for every denial, and for a question that no mode would skip. */
  reason?: string;
}

const ALLOW: Decision = { action: 'allow' };
const ASK: Decision = { action: 'ask' };

/** Answers for a tool that the agent has. The first step that answers wins. */
export function decide(access: Access, policy: Policy): Decision {
  const { places } = policy;
  if (isNullDevice(access)) return ALLOW;
  const own = findRule(policy.agent.rules, access, places);
  const project = findRule(policy.project, access, places);
  const user = findRule(policy.user, access, places);

  const sources = [
    [own, `${policy.agent.name}'s definition`],
    [project, "the project's configuration"],
    [user, "the user's configuration"],
  ] as const;
  for (const [rule, source] of sources) {
    if (rule?.action === 'deny') return { action: 'deny', reason: `Denied by ${source} (${formatRule(rule)}).` };
  }
  // A shell redirect writes without any tool.
  if (access.kind === 'edit' && !hasToolFor(access, policy.agent)) {
    return { action: 'deny', reason: `${policy.agent.name} may not change files.` };
  }

  const guards = access.kind === 'read' || access.kind === 'edit' ? pathGuards(access, places) : [];
  const namesTarget = (rule: Rule) => guards.every((guard) => guard.isNamedBy(rule.pattern));
  if (findRule(policy.granted.filter(namesTarget), access, places)) return ALLOW;

  if (!(user?.action === 'allow' && !isCatchAll(user.pattern) && namesTarget(user))) {
    const reason = guards[0]?.reason ?? markedAsk(user) ?? refusedAncestor(access, policy);
    if (reason) return { action: 'ask', reason };
  }

  const rule = [own, project, user].find((candidate) => candidate && candidate.action !== 'defer');
  if (rule) return rule.action === 'allow' ? ALLOW : ASK;
  return byMode(access, policy);
}

/** Whether the agent may change files other than design documents. */
export function mayEdit({ tools, rules }: Limits, places: Places): boolean {
  const anyFile: Access = { kind: 'edit', path: `${places.workspace}/file` };
  return (tools.includes('Edit') || tools.includes('Write')) && findRule(rules, anyFile, places)?.action !== 'deny';
}

function isNullDevice(access: Access): boolean {
  return 'path' in access && (access.path === devNull || access.path === '/dev/null');
}

function markedAsk(rule: Rule | undefined): string | undefined {
  return rule?.action === 'ask' && !isCatchAll(rule.pattern)
    ? `Your configuration says ${formatRule(rule)}.`
    : undefined;
}

function refusedAncestor(access: Access, { ancestors, places }: Policy): string | undefined {
  const refused = ancestors.find(
    (ancestor) =>
      !hasToolFor(access, ancestor) ||
      findRule(ancestor.rules, access, places)?.action === 'deny' ||
      (access.kind === 'bash' &&
        !access.readOnly &&
        !mayEdit(ancestor, places) &&
        findRule(ancestor.rules, access, places)?.action !== 'allow'),
  );
  return refused && `${refused.name}, which delegated this work, may not do it itself.`;
}

function hasToolFor(access: Access, { tools }: Limits): boolean {
  const hasAny = (...names: string[]) => tools.some((tool) => names.includes(tool.toLowerCase()));
  switch (access.kind) {
    case 'read':
      return hasAny('read', 'grep', 'bash', access.via ?? 'read');
    case 'edit':
      return hasAny('edit', 'write');
    case 'bash':
      return hasAny('bash');
    case 'named':
      return access.subject === 'delegate' || hasAny(access.subject.toLowerCase());
  }
}

function byMode(access: Access, { mode, agent, places, sandboxed }: Policy): Decision {
  switch (access.kind) {
    case 'read':
      return ALLOW;
    case 'edit':
      return mode !== 'ask' || isInside(artifactsFolder(places.mainFolder), access.path) ? ALLOW : ASK;
    case 'named':
      return access.free || mode === 'auto' ? ALLOW : ASK;
    case 'bash':
      if (access.readOnly) return ALLOW;
      if (mode !== 'auto') return ASK;
      if (sandboxed || mayEdit(agent, places)) return ALLOW;
      return { action: 'ask', reason: `${agent.name} may not edit, and no sandbox keeps this command from doing so.` };
  }
}
