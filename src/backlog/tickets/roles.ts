import { findAgent } from '../../definitions/addressing';
import { AGENT_ROLES, type AgentRole } from '../../definitions/config/backlog-config';
import type { Project } from '../../definitions/project';
import type { AgentDefinition } from '../../protocol/definition';
import type { Rule } from '../../protocol/rules';
import { SetupProblem } from '../core/setup-problem';
import type { Ticket } from './ticket';

export const ROLES = ['feature', ...AGENT_ROLES, 'gate'] as const;
export type Role = (typeof ROLES)[number];

export const JUDGES = ['qa', 'review'] as const;
export type Judge = (typeof JUDGES)[number];

export const builds = (role: Role | undefined) => role === 'implementation' || role === 'fix';
export const verifies = (role: Role | undefined): role is Judge => role === 'qa' || role === 'review';

export function roleLabels({ labels }: Ticket): string[] {
  return labels.filter((label) => /^role\s*:/i.test(label));
}

function roleNamedBy(label: string): Role | undefined {
  return ROLES.find((role) => label.toLowerCase().replace(/\s/g, '') === `role:${role}`);
}

/** The ticket's role, if its labels name exactly one. */
export function roleOf(ticket: Ticket): Role | undefined {
  const [role, ...others] = new Set(roleLabels(ticket).map(roleNamedBy));
  return others.length === 0 ? role : undefined;
}

export function labelProblem(ticket: Ticket): string {
  const labels = roleLabels(ticket);
  if (labels.length === 0) return 'It has no role label.';
  return labels.length === 1 ? `${labels.join()} is not a role.` : `It has several role labels: ${labels.join(', ')}.`;
}

const ORCHESTRATORS_JOBS = ['commit', 'push', 'pull', 'merge', 'rebase', 'switch', 'stash', 'update-ref', 'worktree'];
const NO_HISTORY = ORCHESTRATORS_JOBS.map((job): Rule => ({
  subject: 'bash',
  pattern: `git ${job} *`,
  action: 'deny',
}));
const NO_EDITS: Rule = { subject: 'edit', pattern: '*', action: 'deny' };

/** The role's agent, built in or the user's own. Either way it gets the role's limits and `SubmitResult`. */
export function agentFor(project: Project, role: AgentRole): AgentDefinition {
  const name = project.config.backlog.roles[role] ?? `backlog-${role}`;
  const agent = findAgent(name, project, new Map());
  if (!agent)
    throw new SetupProblem('configuration', `backlog.roles gives role:${role} to ${name}, but there is no such agent.`);
  const withheld = builds(role) ? ['SubmitResult'] : ['SubmitResult', 'Write', 'Edit'];
  return {
    ...agent,
    tools: [...agent.tools.filter((tool) => !withheld.includes(tool)), 'SubmitResult'],
    rules: [...agent.rules, ...NO_HISTORY, ...(builds(role) || role === 'qa' ? [] : [NO_EDITS])],
    disposableCheckout: role === 'qa',
    isolation: undefined,
  };
}
