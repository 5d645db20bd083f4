import type { Proposal } from '../../tools/submit-result';
import { publishIfBehind } from '../git/branch';
import type { BacklogSession } from '../session/session';
import type { Board } from '../tickets/board';
import { chainOf, type Chain } from '../tickets/chain';
import type { Idle, Step } from '../tickets/next-step';
import { shortDigest } from '../tickets/records';
import { builds, roleLabels, roleOf, ROLES } from '../tickets/roles';
import { includesName, sameName, type Ticket, type TicketState } from '../tickets/ticket';
import { STALE_LABEL } from './audit';
import type { StepContext } from './context';
import { passGate } from './gate';
import { takeStage } from './stage-step';
import { unlessWithdrawn } from './withdrawn';

/** The steps that put the ticket in `doing` first. */
const WORK_STEPS: Step['kind'][] = ['stage', 'gate', 'openFix', 'verify'];

const waitsFor = (why: string): Idle => ({ kind: 'idle', status: 'waiting', why, needsApproval: true });

/** Returns an idle step when the ticket waits for the user, and `changed` when it must be read again with nothing written. */
export async function takeStep(
  context: StepContext,
  board: Board,
  ticket: Ticket,
  step: Exclude<Step, Idle>,
): Promise<Idle | 'changed' | void> {
  const { session } = context;
  const { store } = session;
  const { id } = ticket;
  const mark = (state: TicketState, which = id) => store.ask((tracker) => tracker.setState(which, state));
  if (WORK_STEPS.includes(step.kind) && ticket.state !== 'doing') await mark('doing');

  switch (step.kind) {
    case 'mark':
      if (step.state === 'done' && builds(roleOf(ticket))) await publishIfBehind(context, chainOf(board, ticket));
      return mark(step.state);
    case 'block':
      return store.block(ticket, step.cause, step.reason);
    case 'label':
      return settleLabel(session, ticket, step.problem);
    case 'resume':
      if (ticket.state !== 'todo') await mark('todo');
      if (includesName(ticket.labels, STALE_LABEL)) await store.ask((tracker) => tracker.removeLabel(id, STALE_LABEL));
      return store.record(id, `Swarm is taking this up again${step.afresh ? ', from the start' : ''}.`, {
        kind: 'resumed',
        ...(step.afresh && { afresh: true }),
      });
    case 'stage':
      return unlessWithdrawn(context, ticket, chainOf(board, ticket), () =>
        takeStage(context, board, ticket, step.role),
      );
    case 'create': {
      const tickets = await approved(session, step.proposal.tickets ?? []);
      if (!tickets) return waitsFor('Its proposed tickets wait for approval.');
      if (tickets.length === 0) return store.block(ticket, 'declined', 'The proposed tickets were declined.');
      session.watcher.say(`${id} created ${(await store.create(step.proposal.key, tickets)).join(', ')}.`);
      return mark('done');
    }
    case 'openFix': {
      const { chain, rejection } = step;
      const body = `Fix these findings from ${id} on ${chain.branch}, and nothing else.\n\n${rejection.text.replace(/^/gm, '> ')}`;
      await addToChain(session, ticket, chain, rejection.key, { title: `Fix ${chain.rejections}`, role: 'fix', body });
      return store.move(id, 'todo');
    }
    case 'verify':
      for (const role of step.roles) {
        const link = { title: role === 'qa' ? 'QA' : 'Review', role, body: `${id} merges only after this has passed.` };
        await addToChain(session, ticket, step.chain, `${shortDigest(id)}-${role}`, link);
      }
      for (const other of step.tickets) await mark('todo', other.id);
      return store.move(id, 'todo');
    case 'gate': {
      const result = await unlessWithdrawn(context, ticket, step.chain, () =>
        passGate(context, { board, ticket, chain: step.chain }),
      );
      if (result === 'unapproved') return waitsFor('Its merge waits for approval.');
      return result === 'changed' ? result : undefined;
    }
    case 'deliver':
      await context.deliveries.deliver(board, step.chain, step.merge);
      return mark('done');
  }
}

/** Adds a ticket to the chain, for `ticket` to wait for. */
async function addToChain(
  session: Pick<BacklogSession, 'store' | 'watcher'>,
  ticket: Ticket,
  { owner }: Chain,
  key: string,
  link: Omit<Proposal, 'blocked_by'>,
) {
  const title = `${link.title} of ${owner.id}: ${owner.title}`.slice(0, 200).toWellFormed();
  for (const made of await session.store.create(key, [{ ...link, title, blocked_by: [owner.id] }])) {
    await session.store.ask((tracker) => tracker.addBlocker(ticket.id, made));
    session.watcher.say(`${ticket.id} waits for the new ticket ${made}: ${title}`);
  }
}

async function settleLabel(
  { store, person, signal }: BacklogSession,
  ticket: Ticket,
  problem: string,
): Promise<Idle | void> {
  const all = ROLES.map((role) => `role:${role}`);
  if (!person) return store.block(ticket, 'label', `${problem} Give it exactly one of: ${all.join(', ')}.`);
  const given = roleLabels(ticket);
  const valid = all.filter((label) => includesName(given, label));
  const question = { ticket: ticket.id, text: `Which role should ${ticket.id} have?`, detail: problem };
  const chosen = await person.choose({ ...question, options: valid.length > 1 ? valid : all }, signal);
  if (!chosen) return { kind: 'idle', status: 'waiting', why: problem };
  for (const label of given.filter((other) => !sameName(other, chosen)))
    await store.ask((tracker) => tracker.removeLabel(ticket.id, label));
  await store.ask((tracker) => tracker.addLabel(ticket.id, chosen));
}

/** The proposals that may be created, or undefined while that is open. */
async function approved({ person, isAutopilot, signal }: BacklogSession, proposals: Proposal[]) {
  return isAutopilot || proposals.length === 0 ? proposals : person?.approve(proposals, signal);
}
