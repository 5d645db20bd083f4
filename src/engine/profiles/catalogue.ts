import { fitListing, rankByWords } from '../../definitions/listing-search';
import type { Project } from '../../definitions/project';
import type { AgentDefinition } from '../../protocol/definition';

const canBeOffered = (agent: AgentDefinition) => agent.mode !== 'primary' && !agent.hidden;

/** The agents that `DelegateTask` describes. Built-ins come first, so that no collection can crowd them out. */
export function catalogue(project: Project, mayUse: (agent: AgentDefinition) => boolean, brief: boolean): string {
  const agents = [...project.agents.values()].filter(canBeOffered).filter(mayUse);
  agents.sort((a, b) => Number(b.source === 'built-in') - Number(a.source === 'built-in'));
  return `Agents:\n${fitListing(agents, brief ? 1500 : 6000, 'Find them with ListAgents and `search`.')}`;
}

/** What `ListAgents` answers to a search. */
export function searchAgents(query: string, project: Project, defined: Iterable<AgentDefinition>): string {
  const found = rankByWords(query, [...defined, ...project.agents.values()].filter(canBeOffered));
  return fitListing(found, 3000, 'Search with more exact words.') || 'No agent matches. Try other words.';
}
