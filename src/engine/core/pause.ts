import { existsSync } from 'node:fs';
import type { AgentContext, RunContext } from './context';

/** A promise for the end of the pause, or undefined if the run is not paused. The agent shows as paused meanwhile. */
export function waitIfPaused({ run, id, signal }: AgentContext): Promise<void> | undefined {
  const { state, ledger } = run;
  pauseIfFolderGone(run);
  if (!state.summary.pause) return undefined;
  ledger.emit({ type: 'agent.activity', agent: id, activity: { kind: 'delayed', reason: 'paused' } });
  return ledger.unpaused(signal);
}

/** Pauses a run whose folder is gone. A write or a merge would recreate it under the old name, and leave work there. */
function pauseIfFolderGone({ host, ledger }: RunContext): void {
  if (existsSync(host.folder)) return;
  const message = `The folder ${host.folder} is gone. If it was moved or renamed, resume this run in its new place.`;
  ledger.pause({ cause: 'folder', message });
}

/** `Ledger.unpaused`, for work that needs the run's folder. */
export async function unpausedWithFolder(run: RunContext, signal: AbortSignal): Promise<void> {
  do {
    pauseIfFolderGone(run);
    await run.ledger.unpaused(signal);
  } while (!existsSync(run.host.folder));
}
