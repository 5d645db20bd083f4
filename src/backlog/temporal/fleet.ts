import { EventEmitter, once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { defaultPayloadConverter } from '@temporalio/client';
import { addUsage, formatCost, noUsage, type Usage } from '../../protocol/usage';
import type { Halt } from '../core/halt';
import type { BacklogSession } from '../session/session';
import { newKey } from '../tickets/records';
import { wait } from '../trackers/retry';
import { ledgerId, SET_LIMITS, slotsIn, type FleetCaps, type Progress, type Runs } from './contract';
import { ignoreNotFound, type Server } from './server';

const LOOK_MS = 1000;
/** A worker takes a stage well within this. */
const PICK_UP_MS = 5000;
/** A rising cost is told no more often. */
const COST_MS = 15_000;
/** A live worker asks the server for work at least once a minute. */
const POLLER_MS = 75_000;
/** Temporal's numbers for a pending activity that a worker has, and for the queue of workflow tasks. */
const HELD = [2, 3];
const WORKFLOW_TASKS = 1;

/** A stage that has been sent out. */
export interface Sent {
  workflowId: string;
  /** As in "T-1 qa". */
  label: string;
  /** When it was handed to Temporal. */
  queuedAt?: number;
  worker?: string;
  usage: Usage;
  toldAt: number;
  toldCost?: string;
}

/** The driver's view of the workers: who has which stage, what they spend, and how much they may. */
export class Fleet {
  /** By workflow. */
  readonly sent = new Map<string, Sent>();
  slots = 0;
  /** Runs that had ended before this night began. */
  readonly earlierRuns = new Set<string>();
  private readonly changes = new EventEmitter();
  private grown?: Promise<unknown>;
  private readonly sessionKey = newKey();
  private readonly endsAt: number;
  private limits?: FleetCaps;
  private busyAt = Date.now();
  private hasSaidWaiting = false;

  constructor(
    private readonly session: BacklogSession,
    private readonly server: Server,
  ) {
    const { hours } = session.spending.caps;
    this.endsAt = hours && Date.now() + hours * 3_600_000;
  }

  /** Resolves when there are more slots than now. */
  moreSlots(): Promise<unknown> {
    return (this.grown ??= once(this.changes, 'slots').finally(() => (this.grown = undefined)));
  }

  add(workflowId: string, label: string): Sent {
    const sent = { workflowId, label, usage: noUsage(), toldAt: 0 };
    this.sent.set(workflowId, sent);
    this.session.watcher.onChange?.();
    return sent;
  }

  ended(sent: Sent, worker: string | undefined, runs: Runs): void {
    this.count(sent, runs);
    this.noteBusy();
    const total = formatCost(this.session.spending.spent);
    const cost = Object.keys(runs).length > 0 ? `, at ${formatCost(sent.usage)}. The night has cost ${total}` : '';
    if (worker) this.session.watcher.say(`${sent.label} ended on ${worker}${cost}.`);
  }

  /** Follows the workers until the signal aborts. */
  async follow(signal: AbortSignal): Promise<void> {
    const { session } = this;
    for (; ; await wait(LOOK_MS, signal)) {
      if (!isDeepStrictEqual(this.limits, this.limitsNow())) await this.sendLimits(signal);
      await this.countSlots(signal);
      const lookedAt = Date.now();
      for (const sent of [...this.sent.values()]) if (sent.queuedAt) await this.look(sent, signal);
      const oldest = Math.min(...[...this.sent.values()].map(({ queuedAt = Infinity }) => queuedAt));
      if (this.hasSaidWaiting || lookedAt - Math.max(oldest, this.busyAt) < PICK_UP_MS) continue;
      this.hasSaidWaiting = true;
      const { options, taskQueue } = this.server;
      const flags = `--temporal ${options.connection.address} --namespace ${options.namespace} --task-queue ${taskQueue}`;
      session.watcher.say(`Waiting for a worker. Start one in a clone: swarm worker ${flags}`);
    }
  }

  /** It also starts the ledger, which a server that keeps nothing on disk loses with each restart. */
  async sendLimits(signal: AbortSignal, isOver = false): Promise<void> {
    const { client, taskQueue } = this.server;
    const send = () => {
      this.limits = this.limitsNow(isOver);
      const options = { workflowId: ledgerId(taskQueue), taskQueue, signal: SET_LIMITS, signalArgs: [this.limits] };
      return client.workflow.signalWithStart('spending', options);
    };
    await this.server.call(send, signal);
  }

  /** Asks the server who has the stage. */
  async look(sent: Sent, signal: AbortSignal): Promise<void> {
    const { server, session } = this;
    const describe = () => server.client.workflow.getHandle(sent.workflowId).describe().catch(ignoreNotFound);
    const activity = (await server.call(describe, signal))?.raw.pendingActivities?.at(-1);
    if (!activity || this.sent.get(sent.workflowId) !== sent) return;
    const [payload] = activity.heartbeatDetails?.payloads ?? [];
    const progress = payload && defaultPayloadConverter.fromPayload<Progress>(payload);
    const before = { ...sent };
    if (progress) this.count(sent, progress.runs);
    sent.worker = HELD.includes(activity.state ?? 0) ? activity.lastWorkerIdentity?.split(' ')[0] : undefined;
    if (sent.worker) this.noteBusy();
    if (before.worker && before.worker !== sent.worker)
      session.watcher.say(`${sent.label} has left ${before.worker}. ${activity.lastFailure?.message ?? ''}`.trim());
    const cost = formatCost(sent.usage);
    const isDue = cost !== sent.toldCost && Date.now() - sent.toldAt > COST_MS;
    if (sent.worker && (sent.worker !== before.worker || isDue)) {
      const spent = progress && Object.keys(progress.runs).length > 0 ? `, at ${cost} so far` : '';
      session.watcher.say(`${sent.label} is on ${sent.worker}${spent}.`);
      Object.assign(sent, { toldCost: cost, toldAt: spent ? Date.now() : 0 });
    }
    if (!isDeepStrictEqual(before, sent)) session.watcher.onChange?.();
  }

  private count(sent: Sent, runs: Runs): void {
    for (const [run, usage] of Object.entries(runs))
      if (!this.earlierRuns.has(run)) this.session.spending.report(run, usage);
    sent.usage = Object.values(runs).reduce(addUsage, noUsage());
  }

  private noteBusy(): void {
    this.busyAt = Date.now();
    this.hasSaidWaiting = false;
  }

  private limitsNow(isOver = false): FleetCaps {
    const { spending, signal } = this.session;
    const { cost, tokens } = spending.caps;
    const reason = (signal.reason ?? spending.capReached.reason) as Halt | undefined;
    const why = reason?.why === 'cap' && !isOver ? 'cap' : 'stopped';
    // A failure's own words may quote a provider or a ticket.
    const halt = reason && ({ message: why === 'cap' ? reason.message : 'The night has ended.', why } as const);
    return { sessionKey: this.sessionKey, cost, tokens, endsAt: this.endsAt, halt };
  }

  private async countSlots(signal: AbortSignal): Promise<void> {
    const { client, options, taskQueue: name } = this.server;
    const request = { namespace: options.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_TASKS };
    const { pollers } = await this.server.call(() => client.workflowService.describeTaskQueue(request), signal);
    const live = pollers.filter((poller) => Date.now() - Number(poller.lastAccessTime?.seconds) * 1000 < POLLER_MS);
    const before = this.slots;
    this.slots = live.reduce((sum, { identity }) => sum + slotsIn(identity ?? ''), 0);
    if (this.slots > before) this.changes.emit('slots');
  }
}
