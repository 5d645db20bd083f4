import type { Host } from '../../engine';
import type { BacklogSession } from '../session/session';
import { TRACKER_TOKENS } from '../trackers/open-tracker';
import { guardBranches } from '../git/branch-guard';
import { findPullRequests, type PullRequests } from '../git/pull-requests';
import { Repository } from '../git/repository';

/** A session with what it needs to build. */
export interface BuildContext {
  session: BacklogSession;
  repository: Repository;
  /** With a GitHub remote. */
  pulls: PullRequests | undefined;
  /** For agents and for the commands that run their code. */
  agentHost: Host;
}

/** Changes nothing in the repository or the tracker. */
export async function openBuildContext(session: BacklogSession): Promise<BuildContext> {
  const repository = await Repository.open(session);
  return {
    session,
    repository,
    pulls: await findPullRequests(session, repository),
    agentHost: await hostForAgents(session),
  };
}

/** It has no token for the tracker, and its shells cannot push or move a shared branch. */
export function hostForAgents({ host, config }: BacklogSession): Promise<Host> {
  const env = Object.fromEntries(Object.entries(host.env).filter(([name]) => !TRACKER_TOKENS.includes(name)));
  return guardBranches({ ...host, env }, ['main', 'master', config.branch]);
}
