import { guardBranches } from './branch-guard';
import type { Host } from '../../engine/host';
import { findPullRequests, type PullRequests } from './pull-requests';
import { Repository } from './repository';
import type { Shift } from '../session/session';
import { TRACKER_TOKENS } from '../trackers/open-tracker';

/** A shift with what it needs to build. */
export interface Site {
  shift: Shift;
  repository: Repository;
  /** With a GitHub remote. */
  pulls: PullRequests | undefined;
  /** For agents and for the commands that run their code. */
  agentHost: Host;
}

/** Changes nothing in the repository or the tracker. */
export async function openSite(shift: Shift): Promise<Site> {
  const repository = await Repository.open(shift);
  return { shift, repository, pulls: await findPullRequests(shift, repository), agentHost: await hostForAgents(shift) };
}

/** It has no token for the tracker, and its shells cannot push or move a shared branch. */
export function hostForAgents({ host, config }: Shift): Promise<Host> {
  const env = Object.fromEntries(Object.entries(host.env).filter(([name]) => !TRACKER_TOKENS.includes(name)));
  return guardBranches({ ...host, env }, ['main', 'master', config.branch]);
}
