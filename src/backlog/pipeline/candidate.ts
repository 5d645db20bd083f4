import { Refusal } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import { headOf } from '../git/branch';
import { catchUp } from '../git/catch-up';
import type { Repository } from '../git/repository';
import type { Seat } from '../queue/merge-queue';
import type { BacklogSession } from '../session/session';
import { readPlanAndRules } from '../stages/documents';
import { changeSince, ticketDigests } from '../tickets/basis';
import type { Board } from '../tickets/board';
import { chainOf, passesOf, type Chain } from '../tickets/chain';
import { recordsOf, resultHeading, shortDigest, summarize, type Basis } from '../tickets/records';
import { agentFor, type Judge } from '../tickets/roles';
import type { Ticket } from '../tickets/ticket';
import type { StepContext } from './context';

// The one rule of the backlog: a merge is of exactly what was judged. QA, review and the gate each start from a
// candidate, a pass records its basis, and a pass whose basis has changed is given up.

const MOST_REVISIONS = 5;
const DROPPED_OUT = 'dropped out';

/** A ticket's branch that contains the base, so that `tree` is what a merge gives, by any method. */
export interface Candidate extends Tips {
  tree: string;
}

/** A ticket of a chain, as one reading of the board has it. */
export interface Subject {
  board: Board;
  ticket: Ticket;
  chain: Chain;
}

/** Where the shared branch and a chain's branch are. */
export interface Tips {
  base: string;
  head: string;
}

export async function tipsOf(repository: Repository, chain: Chain): Promise<Tips> {
  return { base: await repository.base(), head: await headOf(repository, chain) };
}

/** Brings the base into the branch. Undefined when another step must come first, which is then recorded. */
export async function prepareCandidate(
  { repository, session, queue, stages }: Pick<StepContext, 'repository' | 'session' | 'queue' | 'stages'>,
  subject: Subject,
  { base, head: built }: Tips,
): Promise<Candidate | undefined> {
  const { chain } = subject;
  const into = session.config.branch;
  const { head, conflicts } = (await repository.contains(base, built))
    ? { head: base, conflicts: [] }
    : await catchUp(repository, chain, { base, head: built });
  if (conflicts.length > 0) {
    await reject(session, subject, head, `${chain.branch} conflicts with ${into} in: ${conflicts.join(', ')}.`);
    return undefined;
  }
  const tree = await repository.treeOf(head);
  if (tree === (await repository.treeOf(base)))
    throw new Refusal(`${chain.branch} adds nothing to ${into}. If its work is there already, close this ticket.`);
  const seat = queue.seatOf(chain.branch);
  if (seat) queue.judgeOn(Object.assign(seat, { below: [] }), head, tree);
  return (await keepsPasses({ session, queue, stages }, subject, head, tree)) ? { base, head, tree } : undefined;
}

/** The chain's seat, unless it is first in the merge queue. */
export function seatBehind({ queue }: Pick<StepContext, 'queue'>, { branch }: Chain): Seat | undefined {
  const seat = queue.seatOf(branch);
  return seat === queue.first ? undefined : seat;
}

/**
 * `prepareCandidate` for a chain with others ahead of it. The branch stays as it is, since they may never merge.
 * `changed` follows a wait.
 */
export async function prepareBehind(
  context: Pick<StepContext, 'session' | 'queue' | 'stages' | 'show'>,
  subject: Subject,
  seat: Seat,
  built: string,
): Promise<Candidate | 'changed' | undefined> {
  const { session, queue, show } = context;
  const layer = await queue.layerOf(seat, built);
  if (!layer) {
    show(subject.ticket.id, `waits its turn to merge, after ${queue.first?.ticket}`);
    await queue.rest(seat, { isApart: true }, session.signal);
    return 'changed';
  }
  const { onto: base, commit: head, tree } = layer;
  queue.judgeOn(seat, built, tree);
  return (await keepsPasses(context, subject, built, tree)) ? { base, head, tree } : undefined;
}

/** False once it has given up the chain's passes, as they were given on something else. */
async function keepsPasses(
  { session, queue, stages }: Pick<StepContext, 'session' | 'queue' | 'stages'>,
  subject: Subject,
  head: string,
  tree: string,
): Promise<boolean> {
  const change = changeSincePasses(session, subject, tree);
  if (!change) return true;
  const { board, chain } = subject;
  const seat = queue.seatOf(chain.branch);
  const ahead = seat?.below ?? [];
  const isMerged = (id: string) => {
    const other = board.find(id);
    return other && chainOf(board, other)?.tickets.some((one) => recordsOf(one).some(({ kind }) => kind === 'merged'));
  };
  const gone = passesOf(chain)
    .flatMap(({ record }) => record.queue?.ahead ?? [])
    .find((id) => !isMerged(id) && !ahead.some(({ ticket }) => ticket === id));
  // A ticket that only left as the night ended will be ahead again in the next.
  if (gone) stages.requireRoom();
  await revise(session, subject, head, gone ? `${gone}, which was to merge first, has dropped out` : change, !!gone);
  return false;
}

export function basisOf(
  session: Pick<BacklogSession, 'host' | 'config'>,
  board: Board,
  ticket: Ticket,
  role: Judge,
  tree: string,
): Basis {
  const { host, config } = session;
  const { name, prompt, model, tools } = agentFor(host.project(), role);
  const { plan, rules } = readPlanAndRules(host.folder, config);
  const settings = shortDigest(JSON.stringify([name, prompt, model, tools, [plan, rules]]));
  return { tickets: ticketDigests(board, ticket), tree, settings };
}

/** Why one of the chain's passes no longer counts. */
export function changeSincePasses(
  session: Pick<BacklogSession, 'host' | 'config'>,
  { board, chain }: Subject,
  tree: string,
) {
  return passesOf(chain)
    .map(({ ticket, role, record }) => changeSince(record.basis, basisOf(session, board, ticket, role, tree), board))
    .find(Boolean);
}

/** Records the gate's own verdict against the branch, which a fix must answer. */
export async function reject(
  session: Pick<BacklogSession, 'ensureLease' | 'store' | 'watcher'>,
  { ticket, chain }: Subject,
  commit: string,
  reason: string,
) {
  await session.ensureLease();
  const facts = { kind: 'result', role: 'gate', verdict: 'fail', revision: chain.revision, commit } as const;
  await session.store.record(ticket.id, joinSections([resultHeading('gate', 'fail'), reason]), {
    ...facts,
    summary: summarize(reason),
  });
  session.watcher.say(`${ticket.id} gate: fail`);
}

/**
 * Gives up the chain's passes. That is no rejection, but it costs money, so it cannot go on for ever. What
 * `isOthers`, another ticket's failure, is not counted.
 */
async function revise(
  session: Pick<BacklogSession, 'ensureLease' | 'store' | 'watcher' | 'config'>,
  { ticket, chain }: Subject,
  commit: string,
  change: string,
  isOthers: boolean,
) {
  await session.ensureLease();
  const records = chain.tickets.flatMap(recordsOf);
  const count = records.filter(({ kind, cause }) => kind === 'revised' && cause !== DROPPED_OUT).length;
  const cause = `revised ${count}`;
  if (!isOthers && count > 0 && count % MOST_REVISIONS === 0 && !records.some((record) => record.cause === cause)) {
    const reason = `${change}, and QA and review have started over ${count} times for such changes. Take it up when the ticket and ${session.config.branch} can stand still.`;
    return session.store.block(ticket, cause, reason);
  }
  const text = `${change} since ${chain.branch} was judged, so QA and review run again.`;
  await session.store.record(ticket.id, text, { kind: 'revised', commit, cause: isOthers ? DROPPED_OUT : undefined });
  session.watcher.say(`${ticket.id}: ${text}`);
}
