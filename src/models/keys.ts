import type { Environment } from '../workspace/storage';

const KEY_VARIABLES = ['SWARM_API_KEY', 'OPENAI_API_KEY', 'ANTHROPIC_API_KEY'];

/** The environment for commands that agents run. */
export function withoutProviderKeys(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !KEY_VARIABLES.includes(name.toUpperCase())));
}
