import { Refusal } from '../../protocol/errors';
import { agentOf, isActive, ROOT } from '../../protocol/state';
import { isInside } from '../../workspace/paths/paths';
import type { Location } from '../../workspace/paths/storage';
import { lockHolder } from '../../workspace/process/process-lock';
import type { RunContext } from '../core/context';
import { runPaths, type RunPaths } from '../journal/run-paths';
import { readRun, runIds } from './history';
import { allStores } from './stores';

type OwnRun = Pick<RunContext, 'host' | 'paths' | 'state'>;

/** The other runs of this run's folder, and of those above and below it. */
export function runsAround({ host, paths, state }: OwnRun): { location: Location; paths: RunPaths }[] {
  const own = agentOf(state, ROOT).workspace;
  return allStores({ folder: host.folder, env: host.env, storage: paths.storage })
    .filter(({ folder }) => isInside(own, folder) || isInside(folder, own))
    .flatMap((location) => runIds(location).map((id) => ({ location, paths: runPaths(location, id) })))
    .filter((other) => other.paths.root !== paths.root);
}

/** Refuses while a run in any process is at work in this run's folder, or in one above or below it. */
export function checkNoOtherRun(own: OwnRun): void {
  for (const { location, paths } of runsAround(own)) {
    if (lockHolder(paths.lock) === undefined || !isWorkingIn(location, paths.id)) continue;
    throw new Refusal(
      `Nothing was changed: run ${paths.id} is still going in ${location.folder}, and this would take back its work. ` +
        "Let it finish or stop it first, or undo only this run's agents.",
    );
  }
}

/** Whether a run is active in the folder itself. A backlog stage works in a checkout of its own. */
function isWorkingIn(location: Location, id: string): boolean {
  try {
    const { status, workspace } = agentOf(readRun(location, id).projections.state, ROOT);
    return isActive(status) && workspace === location.folder;
  } catch {
    // The run is only starting, and has written nothing.
    return false;
  }
}
