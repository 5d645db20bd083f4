import { AGENT_ROLES } from '../definitions/config/backlog-config';
import type { Host } from '../engine';
import { Refusal } from '../protocol/errors';
import { openBuildContext, type BuildContext } from './stages/agent-host';
import { archiveBacklog, auditIfChanged, isArchivable } from './pipeline/audit';
import { finishMerges } from './pipeline/merge-record';
import { advance } from './pipeline/chain-runner';
import type { BacklogSession } from './session/session';
import { SetupProblem } from './core/setup-problem';
import { clearLeftovers } from './pipeline/leftovers';
import { nextStep, type Rest } from './tickets/next-step';
import { agentFor } from './tickets/roles';

const contexts = new WeakMap<BacklogSession, Promise<BuildContext>>();

/** Runs the ticket that the user has asked for, blocked or not. Several may run in one session. */
export async function runTicket(
  session: BacklogSession,
  wanted: string,
): Promise<Rest & { id: string; isArchived?: true }> {
  const { store, person, signal } = session;
  const before = await store.read();
  const ticket = before.get(wanted);
  const { id } = ticket;
  const step = nextStep(before, ticket, true);
  if (step.kind === 'rest')
    return { ...step, id, why: [step.why, ...before.problems().filter((one) => one.includes(`${id} →`))].join(' ') };
  if (ticket.trust === 'stranger') {
    const text = `${ticket.author}, who wrote ${id}, is not a trusted author. Agents will follow its text. Run it?`;
    if (!(await person?.choose({ ticket: id, text, options: ['Run'] }, signal)))
      return { kind: 'rest', status: 'waiting', id, why: `Its author, ${ticket.author}, is not trusted.` };
  }
  if (!contexts.has(session)) contexts.set(session, prepare(session));
  const context = await (contexts.get(session) as Promise<BuildContext>);

  const stale = await auditIfChanged(context);
  if (
    stale.length > 0 &&
    (await offerFreshStart(session, `The plan has changed, and made ${stale.map((one) => one.id).join(', ')} stale.`))
  )
    return { kind: 'rest', status: 'waiting', id, why: 'The backlog was archived.', isArchived: true };
  return advance(context, await store.read(), id, !stale.some((one) => one.id === id));
}

/** The topic for the product owner after an archive, if there is a plan to start afresh from. */
export function freshStartTopic(host: Host): string | undefined {
  const hasPlan = host.project().config.backlog.plan.length > 0;
  return hasPlan ? 'The old backlog is archived. Propose the next tickets from the plan.' : undefined;
}

/** Archives the open tickets if the user agrees. The host then gives up the lease, and talks over `freshStartTopic`. */
export async function offerFreshStart(session: BacklogSession, reason = ''): Promise<boolean> {
  const open = (await session.store.read()).tickets.filter(isArchivable);
  const text = `${reason} Archive the ${open.length} open tickets, and start afresh from the plan?`.trim();
  const detail = `Nothing is deleted. The tickets: ${open.map(({ id }) => id).join(', ') || 'none'}.`;
  if (!(await session.person?.choose({ text, detail, options: ['Archive'] }, session.signal))) return false;
  session.watcher.say(`Archived: ${(await archiveBacklog(session)).join(', ') || 'nothing'}.`);
  session.watcher.onChange?.();
  return true;
}

/** Throws a `Refusal` when a stage could not start. */
export function checkAgents({ host }: BacklogSession): void {
  const project = host.project();
  const { model } = project.config;
  if (!model) throw new SetupProblem('noModel', 'No model is chosen.');
  try {
    host.models.check(model);
  } catch (cause) {
    throw new SetupProblem('unusableModel', `The model ${model} cannot be used as it is set up.`, { cause });
  }
  for (const role of AGENT_ROLES) agentFor(project, role);
}

async function prepare(session: BacklogSession): Promise<BuildContext> {
  checkAgents(session);
  const context = await openBuildContext(session);
  const { repository } = context;
  const { branch } = session.config;
  const obstacles = (await context.pulls?.obstacles()) ?? [];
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
  await session.ensureLease();
  await clearLeftovers(context);
  await finishMerges(context);
  return context;
}
