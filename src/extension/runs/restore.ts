import { setTimeout as sleep } from 'node:timers/promises';
import { endOrphans, isRunOpen, runIds } from '../../engine/history';
import type { Session } from '../session';

const HANDOVER_MS = 10_000;
const POLL_MS = 200;

/** After a reload or a crash: ends what was left running, and brings back the run that was shown. */
export async function restore(session: Session): Promise<void> {
  const { folder, run } = session.remembered;
  if (!folder || folder !== session.folder) return;
  const isWanted = session.watchChoice();
  const location = { folder, env: process.env };
  await endOrphans(location);
  if (!run || !runIds(location).includes(run)) return;
  // The extension host from before a reload may still be closing the run.
  for (let waited = 0; isRunOpen(location, run) && waited < HANDOVER_MS; waited += POLL_MS) await sleep(POLL_MS);
  if (isWanted() && !session.shown) await session.reopen(run, isWanted);
}
