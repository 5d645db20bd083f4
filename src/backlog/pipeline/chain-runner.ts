import { messageOf, Refusal } from '../../protocol/errors';
import type { Board } from '../tickets/board';
import { chainOf, hasGate } from '../tickets/chain';
import { isJudging, nextStep, type Idle, type Step } from '../tickets/next-step';
import { describeStep } from '../tickets/overview';
import { AccessDenied } from '../trackers/tracker';
import type { PlanAudit } from './audit';
import type { StepContext } from './context';
import type { MergeQueue } from './merge-queue';
import { takeStep } from './steps';

/** Steps that only tidy up after a verdict, for which a chain keeps its turn in the merge queue. */
const BRIEF_STEPS: Step['kind'][] = ['mark', 'resume'];

/** Takes the steps of one chain, and keeps its turn in the merge queue. */
export class ChainRunner {
  private endTurn?: () => void;

  constructor(
    private readonly context: StepContext,
    private readonly audit: PlanAudit,
    private readonly mergeQueue: MergeQueue,
    private board: Board,
  ) {}

  async advance(id: string, isRequested: boolean): Promise<Idle & { id: string }> {
    const { session } = this.context;
    const { store } = session;
    this.context.show(id, 'starting');
    for (let previous: string | undefined; ;) {
      session.signal.throwIfAborted();
      session.reloadConfig();
      await session.ensureLease();
      const stale = await this.audit.runIfChanged();
      // A verdict is given on the related tickets too.
      if (this.endTurn) this.board = await store.read();
      const ticket = await store.get(id);
      const board = (this.board = this.board.with(ticket));
      // A ticket that has left the queue again, or was just found stale, is not what the user asked for.
      isRequested &&= stale.length === 0 && (previous === undefined || ['todo', 'doing'].includes(ticket.state));
      const step = nextStep(board, ticket, isRequested);
      if (step.kind === 'idle') return { ...step, id };

      const chain = chainOf(board, ticket);
      if (isJudging(step) && chain && hasGate(chain)) {
        if (await this.enterMergeQueue(id)) continue;
      } else if (!BRIEF_STEPS.includes(step.kind)) this.leaveMergeQueue();

      const situation = JSON.stringify([step.kind, ticket]);
      if (situation === previous) throw new Refusal(`${store.tracker.name} did not keep a change to ${id}.`);
      this.context.show(id, describeStep(step));
      const result = await takeStep(this.context, board, ticket, step).catch((error: unknown) =>
        this.blockForObstacle(id, error),
      );
      if (result && result !== 'changed') return { ...result, id };
      previous = result ? '' : situation;
      if (step.kind === 'openFix' || step.kind === 'verify') this.board = await store.read();
    }
  }

  /** The autopilot goes straight on from a chain's QA to its review and its gate, so that no merge comes between. */
  async nextToJudge(id: string): Promise<string | undefined> {
    const { session } = this.context;
    if (!this.endTurn || !session.isAutopilot) return undefined;
    const board = (this.board = await session.store.read());
    const ticket = board.find(id);
    return (ticket && chainOf(board, ticket))?.tickets.find((member) => isJudging(nextStep(board, member)))?.id;
  }

  leaveMergeQueue(): void {
    this.endTurn?.();
    this.endTurn = undefined;
  }

  /** True when the chain has only now got its turn, so that what it read before is out of date. */
  private async enterMergeQueue(id: string): Promise<boolean> {
    if (this.endTurn) return false;
    const { first } = this.mergeQueue;
    if (first) this.context.show(id, `waits its turn to merge, after ${first}`);
    this.endTurn = await this.mergeQueue.enter(id, this.context.session.signal);
    return true;
  }

  /** What stands in one ticket's way, such as a branch that is gone, blocks that ticket and no other. */
  private async blockForObstacle(id: string, error: unknown): Promise<undefined> {
    const { store, isAutopilot } = this.context.session;
    if (!(error instanceof Refusal) || error instanceof AccessDenied || !isAutopilot) throw error;
    await store.block(await store.get(id), 'obstacle', messageOf(error));
  }
}
