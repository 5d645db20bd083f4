import type { AgentDefinition } from '../../protocol/definition';
import { handleOf } from '../parse/spelling';
import { stemOf } from './read-agent';

/** Other products' names for agents that Swarm has built in. */
const OTHER_NAMES = new Map([
  ['swarm-coding', 'coordinator'],
  ['general-purpose', 'specialist'],
  ['general', 'specialist'],
  ['explore', 'explorer'],
]);

/** Finds an agent by its name in any spelling, else by its file's name, with or without `plugin:` or `folder/`. */
export function agentNamed(name: string, agents: ReadonlyMap<string, AgentDefinition>): AgentDefinition | undefined {
  const find = (handle: string) =>
    agents.get(handle) ??
    [...agents.values()].find(
      ({ path, source }) => path && source !== 'built-in' && handleOf(stemOf(path)) === handle,
    ) ??
    agents.get(OTHER_NAMES.get(handle) ?? '');
  return find(handleOf(name)) ?? (/[:/]/.test(name) ? find(handleOf(name.replace(/.*[:/]/s, ''))) : undefined);
}
