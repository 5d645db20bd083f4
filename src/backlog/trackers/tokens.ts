import type { Environment } from '../../workspace/paths/storage';

/** By service, the environment variables that hold its token, the preferred one first. Agents run without them. */
export const TRACKER_TOKENS = { GitHub: ['GITHUB_TOKEN', 'GH_TOKEN'], Linear: ['LINEAR_API_KEY'] } as const;

export function tokenFor(service: keyof typeof TRACKER_TOKENS, env: Environment): string {
  return (
    TRACKER_TOKENS[service]
      .map((name) => env[name])
      .find(Boolean)
      ?.trim() ?? ''
  );
}
