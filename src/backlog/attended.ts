import { AGENT_ROLES } from '../definitions/backlog-config';
import { Refusal } from '../protocol/errors';
import { archiveBacklog, auditIfChanged, isArchivable } from './pipeline/audit';
import { Checkout } from './git/checkout';
import { nextStep, type Rest } from './tickets/next-step';
import { advance } from './pipeline/pipeline';
import { talkToProductOwner } from './pipeline/product-owner';
import { agentFor } from './tickets/roles';
import type { Shift } from './session/session';
import { openSite, type Site } from './git/context';

const sites = new WeakMap<Shift, Promise<Site>>();

/** Runs the ticket that the user has asked for, blocked or not. Several may run in one shift. */
export async function runTicket(shift: Shift, wanted: string): Promise<Rest & { id: string }> {
  const { desk, person, signal } = shift;
  const before = await desk.read();
  const ticket = before.get(wanted);
  const { id } = ticket;
  const step = nextStep(before, ticket, true);
  if (step.kind === 'rest')
    return { ...step, id, why: [step.why, ...before.problems().filter((one) => one.includes(`${id} →`))].join(' ') };
  if (ticket.standing === 'stranger') {
    const text = `${ticket.author}, who wrote ${id}, is not a trusted author. Agents will follow its text. Run it?`;
    if (!(await person?.choose({ ticket: id, text, options: ['Run'] }, signal)))
      return { kind: 'rest', status: 'waiting', id, why: `Its author, ${ticket.author}, is not trusted.` };
  }
  if (!sites.has(shift)) sites.set(shift, prepare(shift));
  const site = await (sites.get(shift) as Promise<Site>);

  const stale = await auditIfChanged(site);
  if (
    stale.length > 0 &&
    (await offerFreshStart(shift, `The plan has changed, and made ${stale.map((one) => one.id).join(', ')} stale.`))
  )
    return { kind: 'rest', status: 'waiting', id, why: 'The backlog was archived.' };
  return { ...(await advance(site, await desk.read(), id, !stale.some((one) => one.id === id))), id };
}

/** Archives the open tickets if the user agrees, and has the product owner plan anew. */
export async function offerFreshStart(shift: Shift, reason = ''): Promise<boolean> {
  const open = (await shift.desk.read()).tickets.filter(isArchivable);
  const text = `${reason} Archive the ${open.length} open tickets, and start afresh from the plan?`.trim();
  const detail = `Nothing is deleted. The tickets: ${open.map(({ id }) => id).join(', ') || 'none'}.`;
  if (!(await shift.person?.choose({ text, detail, options: ['Archive'] }, shift.signal))) return false;
  shift.watcher.say(`Archived: ${(await archiveBacklog(shift)).join(', ') || 'nothing'}.`);
  shift.watcher.onChange?.();
  if (shift.config.plan.length > 0) {
    const created = await talkToProductOwner(
      shift,
      'The old backlog is archived. Propose the next tickets from the plan.',
    );
    shift.watcher.say(`Created: ${created.join(', ') || 'nothing'}.`);
  }
  return true;
}

/** Throws a `Refusal` when a stage could not start. */
export function checkAgents({ host }: Shift): void {
  const project = host.project();
  const { model } = project.config;
  if (!model)
    throw new Refusal('No model is chosen. Set `model` in ~/.swarm/config.yaml, or pass --model PROVIDER/NAME.');
  host.models.check(model);
  for (const role of AGENT_ROLES) agentFor(project, role);
}

async function prepare(shift: Shift): Promise<Site> {
  checkAgents(shift);
  const site = await openSite(shift);
  const { repository } = site;
  const { branch } = shift.config;
  if (!(await repository.findBase())) {
    const text = `Tickets are merged into ${branch}, which does not exist. Create it from the commit that you are on?`;
    if (await shift.person?.choose({ text, options: ['Create'] }, shift.signal))
      await repository.move(branch, await repository.git(['rev-parse', 'HEAD']));
    await repository.base();
  }
  await shift.hold();
  await Checkout.removeAll(site);
  return site;
}
