import type { AgentDefinition } from '../protocol/definition';
import { Refusal } from '../protocol/errors';
import type { Project } from './project';

/** What the user typed, with any leading `@name` or `/name` resolved. */
export type Addressed =
  | { kind: 'plain'; text: string }
  /** `call` hands one task to the agent. `lead` hands it the main conversation. */
  | { kind: 'call' | 'lead'; agent: AgentDefinition; text: string };

export function interpret(typed: string, project: Project, defined: ReadonlyMap<string, AgentDefinition>): Addressed {
  const [, sign, name = '', text = ''] = /^([@/])([\w-]+)\s+(.*)$/s.exec(typed.trim()) ?? [];
  if (!sign) return { kind: 'plain', text: typed };
  const agent = findAgent(name, project, defined);
  if (!agent) throw new Refusal(`There is no agent ${name}.`);
  return { kind: sign === '@' ? 'call' : 'lead', agent, text };
}

/** `defined` holds the agents that the run has made for itself. */
export function findAgent(
  name: string,
  project: Project,
  defined: ReadonlyMap<string, AgentDefinition>,
): AgentDefinition | undefined {
  return defined.get(name) ?? project.agents.get(name);
}
