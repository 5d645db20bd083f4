import path from 'node:path';
import type { AgentDefinition } from '../protocol/definition';
import { clip } from '../protocol/text';
import { stemOf } from './agents/read-agent';
import { handleOf } from './parse/spelling';
import type { Project } from './project';
import { whollyDenied } from './rules/rules';

export interface AgentListing extends Pick<AgentDefinition, 'name' | 'description' | 'mode' | 'source' | 'path'> {
  /** What to type after `@` or `/`. */
  handle: string;
  /** `inherit` when the agent uses its parent's model. */
  model: string;
  /** The agent's tools that no rule wholly denies. */
  tools: string[];
  maxTurns?: number;
}

export interface Completion {
  sign: '@' | '/';
  /** What to insert. */
  name: string;
  description: string;
  hint?: string;
  kind: 'agent' | 'command' | 'skill';
}

function usableTools({ tools }: AgentDefinition, { userRules, projectRules, outerRules }: Project): string[] {
  return tools.filter((tool) => ![userRules, projectRules, ...outerRules].some((rules) => whollyDenied(tool, rules)));
}

export function listAgents(project: Project): AgentListing[] {
  return [...project.agents].map(([handle, agent]) => {
    const { name, description, mode, model = 'inherit', maxTurns, source } = agent;
    const tools = usableTools(agent, project);
    return { name, handle, description, mode, model, tools, maxTurns, source, path: agent.path };
  });
}

/** The names that may follow `@` or `/`, each as `interpret` would resolve it. */
export function completions({ agents, commands, skills }: Project): Completion[] {
  const shown = [...agents].filter(([, agent]) => !agent.hidden);
  const ofAgent = (sign: Completion['sign'], name: string, { description }: AgentDefinition): Completion => ({
    sign,
    name,
    description: summary(description, 200),
    kind: 'agent',
  });
  const coordinator = agents.get('coordinator');
  const slashes: Completion[] = [
    ...[...skills.values(), ...commands.values()]
      .filter((command) => command.forUser)
      .map(({ name, description, hint, kind }) => ({
        sign: '/' as const,
        name,
        description: summary(description, 200),
        hint,
        kind,
      })),
    ...shown.filter(([, agent]) => agent.mode !== 'subagent').map(([handle, agent]) => ofAgent('/', handle, agent)),
    ...(coordinator ? [ofAgent('/', 'swarm-coding', coordinator)] : []),
  ];
  const taken = new Set<string>();
  return [
    ...shown.map(([handle, agent]) => ofAgent('@', handle, agent)),
    ...slashes.filter(({ name }) => !taken.has(name) && taken.add(name)),
  ];
}

/** The agent, command and skill files that did not load, each under the name that its path suggests. */
export function brokenFiles({ problems }: Project) {
  return problems
    .filter(({ path: file, severity }) => severity === 'error' && /\.(?:md|toml)$/i.test(file))
    .map((problem) => {
      const folders = path.dirname(problem.path).split(path.sep);
      const isSkill = path.basename(problem.path).toLowerCase() === 'skill.md';
      const kind = folders.findLast((folder) => /^(?:agents?|chatmodes|commands?|prompts)$/.test(folder)) ?? '';
      const sign: Completion['sign'] = isSkill || /^(?:command|prompt)/.test(kind) ? '/' : '@';
      return { sign, name: handleOf(isSkill ? (folders.at(-1) ?? '') : stemOf(problem.path)), problem };
    });
}

/** A description as one line, without the example dialogues that many end in. */
export function summary(description: string, most: number): string {
  const prose = description.split(/(?:Examples?:\s*)?<example>/i)[0] || description;
  return clip(prose.replace(/\s+/g, ' ').trim(), most);
}
