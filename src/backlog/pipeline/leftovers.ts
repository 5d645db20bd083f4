import type { AgentRole } from '../../definitions/config/backlog-config';
import { describeRun, endOrphans, readRun } from '../../engine/history';
import { messageOf, Refusal } from '../../protocol/errors';
import { agentOf, ROOT } from '../../protocol/state';
import { formatCost } from '../../protocol/usage';
import { Checkout } from '../git/checkout';
import type { BuildContext } from '../stages/agent-host';
import type { Board } from '../tickets/board';
import { isInQueue } from '../trackers/tracker';
import { commitWork, describeWork, workIn } from '../stages/build-work';
import { allRecords, countResults, readNote, type Build, type StageNote } from '../stages/stage-note';

const KEPT_MS = 7 * 24 * 3_600_000;

/** The checkout of a stage that a kill cut short. */
export interface Leftover {
  checkout: Checkout;
  note: StageNote;
}

/**
 * Clears what a killed orchestrator left, but for the stages that can still be resumed. Only the holder of the lease
 * may call it, before it starts any work.
 */
export async function clearLeftovers(context: BuildContext): Promise<void> {
  const { session } = context;
  await Checkout.removeFromProject(context);
  const checkouts = await Checkout.all(context);
  if (checkouts.length > 0) await endOrphans(session.host);
  let board: Board | undefined;
  for (const checkout of checkouts) {
    const note = readNote(checkout);
    if (!note) {
      await checkout.remove();
      continue;
    }
    board ??= await session.store.read();
    const ticket = board.find(note.ticket);
    if (ticket && isInQueue(ticket) && isCurrent(board, note) && note.startedAt > Date.now() - KEPT_MS) continue;
    await retire(context, board, { checkout, note }).catch((error: unknown) => {
      session.signal.throwIfAborted();
      session.watcher.say(messageOf(error));
    });
  }
}

/** The killed stage to resume for this very task. Any other of the ticket's is wound up. */
export async function takeLeftover(
  context: BuildContext,
  board: Board,
  { ticket, role, task }: { ticket: string; role: AgentRole; task: string },
): Promise<Leftover | undefined> {
  let found: Leftover | undefined;
  for (const checkout of await Checkout.all(context)) {
    const note = readNote(checkout);
    if (note?.ticket !== ticket) continue;
    const { status } = describeRun(context.session.host, note.run);
    const isSame = !found && note.role === role && note.task === task && isCurrent(board, note);
    checkout.baseline = note.baseline;
    if (isSame && (status === 'interrupted' || status === 'done') && (await checkout.reconnect()))
      found = { checkout, note };
    else await retire(context, board, { checkout, note });
  }
  return found;
}

/** False when the ticket was deleted, though another may have its ID. */
function isSameTicket(board: Board, { ticket: id, ticketKey, title, build }: StageNote): boolean {
  const has = (which: string, key: string) => {
    const ticket = board.find(which);
    return ticket !== undefined && allRecords(ticket).some((record) => record.key === key);
  };
  const ticket = board.find(id);
  if (!ticket || (build && !has(build.owner, build.ownerKey))) return false;
  return ticketKey ? has(id, ticketKey) : ticket.state === 'doing' || ticket.title === title;
}

/** False too when the stage has been run elsewhere since, or the ticket was started afresh. */
function isCurrent(board: Board, note: StageNote): boolean {
  return isSameTicket(board, note) && countResults(board.get(note.ticket)) === note.results;
}

/** Commits a developer's work, puts the run's cost on its ticket, and removes the checkout. */
async function retire(context: BuildContext, board: Board, { checkout, note }: Leftover): Promise<void> {
  const { ticket, role, build } = note;
  checkout.baseline = note.baseline;
  if (build && (await checkout.reconnect())) {
    const where = await saveWork(context, { checkout, note }, build, isCurrent(board, note)).catch((error: unknown) => {
      const problem = `The work of ${ticket}'s interrupted ${role} stage could not be committed. ${messageOf(error)}`;
      throw new Refusal(`${problem} Take what you need from ${checkout.root}, and delete that folder.`);
    });
    if (where) context.session.watcher.say(`${ticket}'s interrupted ${role} stage is not resumed. ${where}`);
  }
  if (isSameTicket(board, note)) await recordCost(context, board, note);
  await checkout.remove();
}

/** Returns where the work is now, if there is any. */
async function saveWork(context: BuildContext, { checkout, note }: Leftover, build: Build, isWanted: boolean) {
  const work = await workIn(context, checkout, build, note.run);
  if (work.tree === note.baseline.tree) return undefined;
  if (isWanted) {
    const { obstacle } = await commitWork(context, checkout, build, work);
    return [obstacle ?? `Its work is committed to ${build.branch}.`, ...describeWork(work)].join(' ');
  }
  const commit = await checkout.commit(build.message, work.tree);
  const name = `${build.branch}-abandoned-${commit.slice(0, 7)}`;
  await context.repository.move(name, commit);
  return `Its work is on ${name}.`;
}

async function recordCost({ session }: BuildContext, board: Board, { ticket, role, run }: StageNote): Promise<void> {
  const isRecorded = allRecords(board.get(ticket)).some((record) => record.run === run);
  if (isRecorded || describeRun(session.host, run).status === 'unreadable') return;
  const usage = agentOf(readRun(session.host, run).projections.state, ROOT).subtreeUsage;
  const { cost, unpricedTokens, isUpperBound } = usage;
  if (cost === 0 && unpricedTokens === 0) return;
  const text = `The ${role} stage was interrupted and is not resumed. It had cost ${formatCost(usage)}.`;
  await session.store.record(ticket, text, { kind: 'stopped', role, run, cost, unpricedTokens, isUpperBound });
}
