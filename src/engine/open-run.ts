import { mkdirSync } from 'node:fs';
import { loadGrants } from '../permissions/saved-grants';
import { Refusal } from '../protocol/errors';
import type { Driver } from '../protocol/events';
import { agentOf, isActive, ROOT } from '../protocol/state';
import type { CheckpointView, FileOutline } from '../protocol/views/checkpoint';
import { Secrets } from '../secrets/secrets';
import { claimStore } from '../workspace/paths/folder-stores';
import { realPath } from '../workspace/paths/paths';
import { takeLock } from '../workspace/process/process-lock';
import { settleWrites } from './changes/files';
import { openClaimLog, shareClaims } from './changes/other-runs';
import { outlineCheckpoint } from './checkpoints/checkpoint';
import type { RunContext } from './core/context';
import type { Host } from './core/host';
import { Ledger, type Listener } from './core/ledger';
import { Projections } from './core/projections';
import { endOrphans, findRun, replay, type Replayed } from './history/history';
import { Journal } from './journal/journal';
import { newRunId, runPaths, type RunPaths } from './journal/run-paths';
import { journalStamp, saveSummary } from './journal/run-summary';
import { planWithAttachments, type NewRun } from './new-run';
import { Toolbox } from './profiles/toolbox';
import { Run } from './run';
import { wireServices } from './services';
import { reconnectWorktrees, recordMove } from './worktrees/moved-folder';

/** A request to reopen a run, or without an id the folder's latest. An unfinished run comes back paused. */
export interface PastRun {
  resume: string | undefined;
  /** Opens the run only to undo or restore. No agent goes on, and no MCP server starts. */
  idle?: boolean;
  /** The client that reopens the run. A run that a client started goes on only when the same client reopens it. */
  drivenBy?: Driver;
}

/** Starts a run, or reopens one. The listener hears every event from now on. Refusals are for the user to read. */
export async function openRun(given: Host, request: NewRun | PastRun, listener?: Listener): Promise<Run> {
  const host = { ...given, folder: realPath(process.cwd(), given.folder) };
  const plan = 'task' in request ? await planWithAttachments(host, request) : undefined;
  const paths = runPaths(host, 'resume' in request ? findRun(host, request.resume) : (request.id ?? newRunId()));
  await endOrphans(host);
  claimStore(paths.storage, host.folder);
  mkdirSync(paths.root, { recursive: true, mode: 0o700 });
  const lock = takeLock(paths.lock);
  if ('heldBy' in lock)
    throw new Refusal(`Run ${paths.id} is open in another window or terminal (process ${lock.heldBy}).`);

  const idle = 'resume' in request && request.idle === true;
  const toolbox = new Toolbox(host);
  let journal: Journal | undefined;
  try {
    const { projections, length, movedFrom }: Replayed = plan
      ? { projections: new Projections(), length: 0 }
      : replay(paths);
    // An agent's tools are fixed when it is created. A finished run that is only looked at starts no server.
    const goesOn = plan || (!idle && isActive(agentOf(projections.state, ROOT).status));
    const failures = goesOn ? await toolbox.connect() : [];
    if (movedFrom) await reconnectWorktrees(host, paths, projections);
    journal = new Journal(paths, length);
    const run = contextOf(host, paths, projections, journal);
    const services = wireServices(run, toolbox);
    shareClaims(run);
    await run.secrets.refresh(host.folder);
    if (listener) run.ledger.subscribe(listener);
    if (plan) {
      run.ledger.emit({ type: 'run.started', run: paths.id, folder: host.folder, ...plan.settings });
      services.supervisor.spawn(plan.root);
      for (const event of plan.opening) run.ledger.emit(event);
      run.ledger.flush();
    } else {
      if (movedFrom) recordMove(run, movedFrom);
      recover(run);
      await services.shell.background.recover();
      await services.watcher.recover();
      if (goesOn) services.supervisor.restartAll();
    }
    for (const text of failures) run.ledger.emit({ type: 'agent.note', agent: ROOT, text });
    const releaseLock = () => {
      try {
        if (journal?.isComplete) saveSummary(paths, projections.state, journalStamp(paths));
      } finally {
        lock.release();
      }
    };
    const { drivenBy } = projections.state.summary;
    return new Run(
      run,
      services,
      projections.logs,
      releaseLock,
      plan || drivenBy === request.drivenBy ? undefined : drivenBy,
    );
  } catch (error) {
    try {
      journal?.close();
      await toolbox.close();
    } finally {
      lock.release();
    }
    throw error;
  }
}

/** What a restore would take back. The run is not opened: nothing starts, and its journal is only read. */
export function previewRestore(given: Host, id: string | undefined): Promise<CheckpointView<FileOutline>> {
  const host = { ...given, folder: realPath(process.cwd(), given.folder) };
  const paths = runPaths(host, findRun(host, id));
  const { state, engineState } = replay(paths).projections;
  return outlineCheckpoint({ host, paths, state, engineState });
}

function contextOf(host: Host, paths: RunPaths, projections: Projections, journal: Journal): RunContext {
  const { state, engineState } = projections;
  const secrets = new Secrets(host);
  const ledger = new Ledger(projections, journal, secrets);
  const [claimLog, savedGrants] = [openClaimLog(host, paths), loadGrants(paths.storage)];
  return { host, paths, state, engineState, secrets, ledger, claimLog, savedGrants };
}

/** Closes the writes and prompts that the last process left open, and pauses an unfinished run. */
function recover(run: RunContext): void {
  const { state, ledger } = run;
  if (isActive(agentOf(state, ROOT).status)) ledger.emit({ type: 'run.reopened' });
  settleWrites(run);
  for (const prompt of [...state.prompts.keys()]) ledger.emit({ type: 'prompt.closed', prompt });
  if (!isActive(agentOf(state, ROOT).status)) return ledger.continue();
  ledger.pause({ cause: 'interrupted', message: 'This run was interrupted. Continue it where it stopped.' });
}
