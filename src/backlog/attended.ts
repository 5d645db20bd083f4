import { Refusal } from '../protocol/errors';
import { archiveBacklog, isArchivable } from './pipeline/archive';
import type { Pipeline } from './pipeline/pipeline';
import { checkAgents } from './pipeline/preflight';
import type { BacklogSession } from './session/session';
import { nextStep, type Idle } from './tickets/next-step';

export type TicketOutcome = Idle & { id: string; isArchived?: true };

/** Runs the ticket that the user has asked for, blocked or not. `prepare` is called only if there is work to do. */
export async function runTicket(
  session: BacklogSession,
  wanted: string,
  prepare: () => Promise<Pipeline>,
): Promise<TicketOutcome> {
  const { store, person, signal } = session;
  const before = await store.read();
  const ticket = before.get(wanted);
  const { id } = ticket;
  const step = nextStep(before, ticket, true);
  if (step.kind === 'idle')
    return { ...step, id, why: [step.why, ...before.problems().filter((one) => one.includes(`${id} →`))].join(' ') };
  if (ticket.trust === 'stranger') {
    const text = `${ticket.author}, who wrote ${id}, is not a trusted author. Agents will follow its text. Run it?`;
    if (!(await person?.choose({ ticket: id, text, options: ['Run'] }, signal)))
      return { kind: 'idle', status: 'waiting', id, why: `Its author, ${ticket.author}, is not trusted.` };
  }
  const pipeline = await prepare();

  const stale = await pipeline.audit.runIfChanged();
  if (
    stale.length > 0 &&
    (await offerFreshStart(
      session,
      pipeline.running,
      `The plan has changed, and made ${stale.map((one) => one.id).join(', ')} stale.`,
    ))
  )
    return { kind: 'idle', status: 'waiting', id, why: 'The backlog was archived.', isArchived: true };
  return pipeline.advance(await store.read(), id, !stale.some((one) => one.id === id));
}

/** Archives the open tickets if the user agrees. */
export async function offerFreshStart(
  session: BacklogSession,
  running: ReadonlyMap<string, string>,
  reason = '',
): Promise<boolean> {
  const open = (await session.store.read()).tickets.filter(isArchivable);
  const text = `${reason} Archive the ${open.length} open tickets, and start afresh from the plan?`.trim();
  const detail = `Nothing is deleted. The tickets: ${open.map(({ id }) => id).join(', ') || 'none'}.`;
  if (!(await session.person?.choose({ text, detail, options: ['Archive'] }, session.signal))) return false;
  session.watcher.say(`Archived: ${(await archiveBacklog(session, running)).join(', ') || 'nothing'}.`);
  session.watcher.onChange?.();
  return true;
}

/** Settles with the user what would keep a ticket from being built or merged, and takes the lease. */
export async function prepareAttended(
  session: BacklogSession,
  openPipeline: () => Promise<Pipeline>,
): Promise<Pipeline> {
  checkAgents(session.host);
  const pipeline = await openPipeline();
  const { repository, pulls } = pipeline.git;
  const { branch } = session.config;
  const obstacles = (await pulls?.obstacles()) ?? [];
  if (obstacles.length > 0) {
    const detail = obstacles.join('\n');
    const text = 'Swarm will not be able to merge. Build the ticket anyway, to merge it yourself?';
    if (!(await session.person?.choose({ text, detail, options: ['Build'] }, session.signal)))
      throw new Refusal(detail);
  }
  if (!(await repository.findBase())) {
    const commit = await repository.currentCommit();
    const text = `Tickets are merged into ${branch}, which does not exist. Create it from the commit that you are on?`;
    if (await session.person?.choose({ text, options: ['Create'] }, session.signal))
      await repository.move(branch, commit);
    await repository.base();
  }
  await pipeline.recover();
  return pipeline;
}
