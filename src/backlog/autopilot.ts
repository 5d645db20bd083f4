import { DEFAULT_PARALLEL } from '../definitions/config/backlog-config';
import { messageOf } from '../protocol/errors';
import { formatCost, formatTokens, totalTokens } from '../protocol/usage';
import { Halt } from './core/halt';
import { CannotStart } from './core/setup-problem';
import { appendToDigest } from './pipeline/digest';
import type { Pipeline } from './pipeline/pipeline';
import { forecast, preflight, tryCheck } from './pipeline/preflight';
import type { BacklogSession } from './session/session';
import type { Board } from './tickets/board';
import { branchOwnerId, chainOf, passesOf } from './tickets/chain';
import { nextStep } from './tickets/next-step';
import { overview, type Status } from './tickets/overview';
import { isInQueue, type Ticket } from './tickets/ticket';
import { AccessDenied } from './trackers/tracker';

export interface AutopilotResult {
  why: Halt['why'] | 'finished';
  summary: string;
  /** The error that ended the night, for a host that has a remedy for it. */
  cause?: unknown;
}

/** What the night would do, and what would keep it from starting. */
export async function dryRun(
  session: BacklogSession,
  openPipeline: () => Promise<Pipeline>,
): Promise<{ lines: string[]; obstacles: Error[] }> {
  const { obstacles, warnings } = await preflight(session, openPipeline);
  const lines = await forecast(session).catch((error: unknown) => {
    if (obstacles.length === 0) throw error;
    return [];
  });
  return { lines: [...lines, ...warnings], obstacles };
}

/** Works through the backlog with nobody there. Throws a `Refusal` when the night cannot start. */
export async function runAutopilot(
  session: BacklogSession,
  openPipeline: () => Promise<Pipeline>,
): Promise<AutopilotResult> {
  const { hours } = session.spending.caps;
  const timeUp = () => session.halt(`The cap of ${hours} hours is reached.`, 'cap');
  const deadline = hours > 0 ? setTimeout(timeUp, hours * 3_600_000) : undefined;
  let queue: Queue | undefined;
  try {
    const { pipeline, obstacles, warnings } = await preflight(session, openPipeline);
    if (!pipeline || obstacles.length > 0) throw new CannotStart(obstacles);
    for (const warning of warnings) session.watcher.say(warning);
    queue = new Queue(session, pipeline);
    await pipeline.recover();
    await tryCheck(session, pipeline);
    await pipeline.webhook.send();
    return await queue.end('finished', await queue.workThrough());
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    const { why, message, cause } = error;
    return { why, summary: message, ...(await queue?.end(why, message)), cause };
  } finally {
    clearTimeout(deadline);
  }
}

/** What was interrupted goes first, in the order that it had in the merge queue. */
function inStartingOrder(board: Board): Ticket[] {
  const rankOf = (ticket: Ticket) => {
    const chain = isInQueue(ticket) ? chainOf(board, ticket) : undefined;
    const since = chain && passesOf(chain).at(-1)?.record.queue?.since;
    return since ?? Number.MAX_SAFE_INTEGER - Number(ticket.state === 'doing');
  };
  const ranked = board.tickets.map((ticket) => ({ ticket, rank: rankOf(ticket) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ ticket }) => ticket);
}

/** Starts the tickets that are ready, several at a time, and refills the backlog when none is. */
class Queue {
  private readonly active = new Set<Promise<void>>();
  /** The owners of the branches that have been worked on. A chain counts once towards the cap on tickets. */
  private readonly begun = new Set<string>();
  /** Tickets that failed in a way that could not be recorded on them. */
  private readonly skipped = new Map<string, string>();
  /** The tickets that were blocked tonight, each with its reason. */
  private readonly blocked = new Map<string, string>();
  private readonly reported = new Set<string>();
  /** As it was last read. */
  private board?: Board;
  private ended = 0;
  private halt?: Halt;

  constructor(
    private readonly session: BacklogSession,
    private readonly pipeline: Pipeline,
  ) {}

  /** Returns why there is nothing more to do. */
  async workThrough(): Promise<string> {
    try {
      return await this.loop();
    } catch (error) {
      throw error instanceof Halt ? error : this.session.halt(messageOf(error), 'failed', error);
    } finally {
      await Promise.all(this.active);
    }
  }

  /** Reports the night: in full in the digest, and as one line for the host. */
  async end(why: AutopilotResult['why'], reason: string): Promise<AutopilotResult> {
    const { session, pipeline } = this;
    const merged = pipeline.deliveries.tickets.join(', ') || 'nothing';
    const { spent } = session.spending;
    const delivered = `Delivered: ${merged}.`;
    const total = `${formatTokens(totalTokens(spent))} tokens, ${formatCost(spent)}.`;
    const item = (text: string) => `- ${text.replace(/\s+/g, ' ')}`;
    const resting = (status: Status) =>
      (this.board ? overview({ board: this.board }) : [])
        .filter((view) => view.status === status && isInQueue(view.ticket))
        .map(({ ticket, detail }) => [ticket.id, detail] as const);
    const report = [
      `The night has ended. ${reason}`,
      item(`Merged: ${merged}.`),
      ...[...new Map([...resting('blocked'), ...this.blocked])].map(([id, cause]) => item(`Blocked: ${id}. ${cause}`)),
      ...resting('waiting').map(([id, cause]) => item(`Waiting: ${id}. ${cause}`)),
      ...[...this.skipped].map(([id, cause]) => item(`Left for another night: ${id}. ${cause}`)),
      ...pipeline.stages.cutShort.map(({ title, usage }) => item(`Cut short: ${title}, at ${formatCost(usage)}.`)),
      item(`Total: ${total}`),
    ];
    appendToDigest(session.host.folder, report.join('\n'));
    if (!session.signal.aborted) await pipeline.webhook.send();
    const blocked = this.blocked.size > 0 && `Blocked: ${[...this.blocked.keys()].join(', ')}.`;
    return { why, summary: [reason, delivered, blocked, total].filter(Boolean).join(' ') };
  }

  private async loop(): Promise<string> {
    const { session, pipeline } = this;
    const { spending } = session;
    for (let refilled = false; ;) {
      session.signal.throwIfAborted();
      if (this.halt) throw this.halt;
      session.reloadConfig();
      const { config } = session;
      for (const { id } of await pipeline.audit.runIfChanged())
        this.blocked.set(id, 'The plan has changed, and it no longer fits.');
      const endedBefore = this.ended;
      const board = (this.board = await session.store.read());
      // A ticket that ended during the reading may have made others ready.
      if (this.ended !== endedBefore) continue;
      const isCapped = this.startReady(board);
      if (this.active.size > 0) {
        refilled = false;
        await Promise.race([...this.active, ...(pipeline.workers ? [pipeline.workers.moreSlots()] : [])]);
        continue;
      }

      const refills = config.plan.length > 0 && config.refill > 0;
      if (isCapped || (refills && this.room === 0))
        throw new Halt(`The cap of ${spending.caps.tickets} tickets is reached.`, 'cap');
      if (!refills) return 'Nothing is ready, and there is no plan to refill from.';
      if (refilled) return 'None of the new tickets is ready.';
      const created = await pipeline.productOwner.refill(board, config.refill);
      if (created.length === 0) return 'Nothing is ready, and the plan has nothing new.';
      session.watcher.say(`The product owner added ${created.join(', ')}.`);
      refilled = true;
    }
  }

  private get room(): number {
    return Math.max(0, (this.session.spending.caps.tickets || Infinity) - this.begun.size);
  }

  /** Starts the tickets that are ready. True when the cap on tickets kept one from starting. */
  private startReady(board: Board): boolean {
    const { config, watcher } = this.session;
    for (const problem of board.problems())
      if (!this.reported.has(problem) && this.reported.add(problem)) watcher.say(problem);
    // Some of a slot's tickets wait for their merge, so it takes several to keep the slot busy.
    const parallel = config.parallel ?? DEFAULT_PARALLEL * Math.max(1, this.pipeline.workers?.slots ?? 1);
    let isCapped = false;
    for (const ticket of inStartingOrder(board)) {
      if (this.active.size >= parallel) break;
      const [step, branchOwner] = [nextStep(board, ticket), branchOwnerId(board, ticket)];
      if (step.kind === 'idle' || this.pipeline.isBusy(branchOwner) || this.skipped.has(ticket.id)) continue;
      const costs = step.kind === 'stage' || step.kind === 'resume' || step.kind === 'gate';
      if (costs && !this.begun.has(branchOwner) && this.room === 0) isCapped = true;
      else {
        if (costs) this.begun.add(branchOwner);
        const work: Promise<void> = this.run(board, ticket).finally(() => (this.ended++, this.active.delete(work)));
        this.active.add(work);
      }
    }
    return isCapped;
  }

  private async run(board: Board, { id }: Ticket): Promise<void> {
    const { session, pipeline } = this;
    try {
      const outcome = await pipeline.advance(board, id);
      this.blocked.delete(id);
      if (outcome.status !== 'blocked') return;
      this.blocked.set(outcome.id, outcome.why);
      session.watcher.say(`${outcome.id} is blocked. ${outcome.why}`);
    } catch (error) {
      if (error instanceof Halt) this.halt ??= error;
      else if (error instanceof AccessDenied) session.halt(error.message, 'failed', error);
      else {
        this.skipped.set(id, messageOf(error));
        session.watcher.say(`${id} is left for another night. ${messageOf(error)}`);
      }
    }
  }
}
