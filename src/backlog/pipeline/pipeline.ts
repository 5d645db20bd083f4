import { messageOf, Refusal } from '../../protocol/errors';
import type { Proposal } from '../../tools/submit-result';
import { auditIfChanged, STALE_LABEL } from './audit';
import type { Board } from '../tickets/board';
import { deliver } from './delivery';
import { passGate } from './gate';
import { nextStep, type Rest, type Step } from '../tickets/next-step';
import { describeStep } from '../tickets/overview';
import { approved } from '../tickets/proposals';
import { shortDigest } from '../tickets/records';
import { roleLabels, ROLES } from '../tickets/roles';
import type { BuildContext } from '../git/context';
import { playStage } from '../stages/stage';
import { AccessDenied, includesName, sameName, type Ticket } from '../trackers/tracker';
import { laneOf, type Chain } from '../tickets/chain';

/** Each takes effect with the ticket in `doing`. */
const WORK_STEPS: Step['kind'][] = ['stage', 'gate', 'openFix', 'verify'];

/** Takes a ticket as far as it can go, and returns where it has come to rest. */
export async function advance(context: BuildContext, start: Board, id: string, insist = false): Promise<Rest> {
  const { session } = context;
  const { store, running, busyLanes, watcher } = session;
  const lane = laneOf(start, start.get(id));
  if (busyLanes.has(lane)) throw new Refusal(`${id}, or a ticket that shares its branch, is already running.`);
  busyLanes.add(lane);
  running.set(id, 'starting');
  try {
    for (let board = start, previous = ''; ;) {
      session.signal.throwIfAborted();
      await session.ensureLease();
      const stale = await auditIfChanged(context);
      const ticket = await store.ask((tracker) => tracker.get(id));
      board = board.with(ticket);
      // A ticket that has stopped again, or was just found stale, is not what the user insisted on.
      insist &&= stale.length === 0 && !(previous && ticket.state === 'blocked');
      const step = nextStep(board, ticket, insist);
      if (step.kind === 'rest') return step;

      const situation = JSON.stringify([step.kind, ticket]);
      if (situation === previous) throw new Refusal(`${store.tracker.name} did not keep a change to ${id}.`);
      previous = situation;
      running.set(id, describeStep(step));
      watcher.onChange?.();
      const waiting = await take(context, board, ticket, step).catch((error: unknown) => blame(context, id, error));
      if (waiting) return { kind: 'rest', status: 'waiting', why: waiting };
      if (step.kind === 'openFix' || step.kind === 'verify') board = await store.read();
    }
  } finally {
    busyLanes.delete(lane);
    running.delete(id);
    watcher.onChange?.();
  }
}

/** What stands in one ticket's way, such as a branch that is gone, blocks that ticket and no other. */
async function blame({ session }: BuildContext, id: string, error: unknown): Promise<void> {
  if (!(error instanceof Refusal) || error instanceof AccessDenied || !session.isAutopilot) throw error;
  await session.store.block(await session.store.ask((tracker) => tracker.get(id)), 'obstacle', messageOf(error));
}

/** Returns what the ticket waits for, if that is the user. */
async function take(
  context: BuildContext,
  board: Board,
  ticket: Ticket,
  step: Exclude<Step, Rest>,
): Promise<string | void> {
  const { session } = context;
  const { store } = session;
  const { id } = ticket;
  const mark = (state: 'todo' | 'doing' | 'blocked' | 'done', which = id) =>
    store.ask((tracker) => tracker.setState(which, state));
  if (WORK_STEPS.includes(step.kind) && ticket.state !== 'doing') await mark('doing');

  switch (step.kind) {
    case 'mark':
      return mark(step.state);
    case 'block':
      return store.block(ticket, step.cause, step.reason);
    case 'label':
      return settleLabel(context, ticket, step.problem);
    case 'resume':
      if (ticket.state !== 'todo') await mark('todo');
      if (includesName(ticket.labels, STALE_LABEL)) await store.ask((tracker) => tracker.removeLabel(id, STALE_LABEL));
      return store.record(id, `Swarm is taking this up again${step.afresh ? ', from the start' : ''}.`, {
        kind: 'resumed',
        ...(step.afresh && { afresh: true }),
      });
    case 'stage':
      return playStage({ context, board, ticket, role: step.role });
    case 'create': {
      const tickets = await approved(session, step.proposal.tickets ?? []);
      if (!tickets) return 'Its proposed tickets wait for approval.';
      if (tickets.length === 0) return store.block(ticket, 'declined', 'The proposed tickets were declined.');
      session.watcher.say(`${id} created ${(await store.create(step.proposal.key, tickets)).join(', ')}.`);
      return mark('done');
    }
    case 'openFix': {
      const { chain, rejection } = step;
      const body = `Fix these findings from ${id} on ${chain.branch}, and nothing else.\n\n${rejection.text.replace(/^/gm, '> ')}`;
      await openLink(context, ticket, chain, rejection.key, { title: `Fix ${chain.rejections}`, role: 'fix', body });
      return mark('todo');
    }
    case 'verify':
      for (const role of step.roles) {
        const link = { title: role === 'qa' ? 'QA' : 'Review', role, body: `${id} merges only after this has passed.` };
        await openLink(context, ticket, step.chain, `${shortDigest(id)}-${role}`, link);
      }
      for (const other of step.tickets) await mark('todo', other.id);
      return mark('todo');
    case 'gate':
      return (await passGate(context, ticket, step.chain)) ? undefined : 'Its merge waits for approval.';
    case 'deliver':
      await deliver(session, board, step.chain, step.merge);
      return mark('done');
  }
}

/** Adds a ticket to the chain, for this one to wait for. */
async function openLink(
  { session }: BuildContext,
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

async function settleLabel({ session }: BuildContext, ticket: Ticket, problem: string): Promise<string | void> {
  const { store, person, signal } = session;
  const all = ROLES.map((role) => `role:${role}`);
  if (!person) return store.block(ticket, 'label', `${problem} Give it exactly one of: ${all.join(', ')}.`);
  const given = roleLabels(ticket);
  const valid = all.filter((label) => includesName(given, label));
  const question = { ticket: ticket.id, text: `Which role should ${ticket.id} have?`, detail: problem };
  const chosen = await person.choose({ ...question, options: valid.length > 1 ? valid : all }, signal);
  if (!chosen) return problem;
  for (const label of given.filter((other) => !sameName(other, chosen)))
    await store.ask((tracker) => tracker.removeLabel(ticket.id, label));
  await store.ask((tracker) => tracker.addLabel(ticket.id, chosen));
}
