import type { Host } from '../../engine';
import { guardBranches } from '../git/branch-guard';
import { TRACKER_TOKENS } from '../trackers/tokens';

/** The host for agents and for commands that run their code: no tracker token, no pushes, no moving a shared branch. */
export function hostForAgents(host: Host, sharedBranch: string): Promise<Host> {
  const tokens: string[] = Object.values(TRACKER_TOKENS).flat();
  const env = Object.fromEntries(Object.entries(host.env).filter(([name]) => !tokens.includes(name)));
  return guardBranches({ ...host, env }, ['main', 'master', sharedBranch]);
}
