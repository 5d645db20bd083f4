import { Refusal } from '../../protocol/errors';
import type { BacklogSession } from '../session/session';
import { isInQueue, type Ticket } from '../tickets/ticket';

/** Archives every open ticket. Finished tickets stay, so that the product owner knows what has been delivered. */
export async function archiveBacklog(
  session: Pick<BacklogSession, 'ensureLease' | 'store'>,
  running: ReadonlyMap<string, string>,
): Promise<string[]> {
  await session.ensureLease();
  if (running.size > 0) throw new Refusal('Tickets are running. Stop them first.');
  const open = (await session.store.read()).tickets.filter(isArchivable);
  for (const { id } of open) await session.store.ask((tracker) => tracker.archive(id));
  return open.map(({ id }) => id);
}

/** What is outside the queue, or a stranger's report, is not Swarm's to close. */
export function isArchivable(ticket: Ticket): boolean {
  return isInQueue(ticket) && ticket.trust !== 'stranger';
}
