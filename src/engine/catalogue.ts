import type { Project } from '../definitions/project';
import type { AgentDefinition } from '../protocol/definition';

/** The agents that `DelegateTask` describes. */
export function catalogue(project: Project): string {
  return `Agents:\n${describe([...project.agents.values()])}`;
}

/** What `ListAgents` answers to a search. */
export function searchAgents(query: string, project: Project, defined: Iterable<AgentDefinition>): string {
  const matches = (agent: AgentDefinition) =>
    `${agent.name} ${agent.description}`.toLowerCase().includes(query.toLowerCase());
  return describe([...defined, ...project.agents.values()].filter(matches)) || 'No agent matches.';
}

function describe(agents: AgentDefinition[]): string {
  return agents
    .filter((agent) => agent.mode !== 'primary')
    .map((agent) => `- ${agent.name}: ${agent.description}`)
    .join('\n');
}
