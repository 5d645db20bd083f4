import pLimit from 'p-limit';
import type { BacklogConfig } from '../../definitions/backlog-config';
import type { Host } from '../../engine/host';
import type { Run } from '../../engine/run';
import { messageOf } from '../../protocol/errors';
import type { Mode } from '../../protocol/rules';
import type { Proposal } from '../../tools/submit-result';
import { Allowance, type Limits } from './spending';
import type { Delivery } from '../pipeline/delivery';
import { Desk } from './ticket-store';
import { Lease, RENEW_MS } from './lease';
import { patience } from '../trackers/retry';
import { openTracker } from '../trackers/open-tracker';
import { Outage } from '../trackers/tracker';

/** At first the user would rather hear that the tracker is down. Later, giving up could lose a paid-for result. */
const RETRIES = { atFirst: 2, attended: 8 };

export interface Question {
  ticket?: string;
  text: string;
  detail?: string;
  options: string[];
}

/** The user, when there is one to ask. Each method gives up when the signal aborts. */
export interface Person {
  /** Undefined leaves the matter open. */
  choose(question: Question, signal: AbortSignal): Promise<string | undefined>;
  /** Those that may be created. Undefined leaves the matter open. */
  approve(proposals: Proposal[], signal: AbortSignal): Promise<Proposal[] | undefined>;
  /** The run is paused, or its agent waits for a reply. True once it moves again, false to give it up. */
  attend(run: Run, signal: AbortSignal): Promise<boolean>;
}

/** How a host follows the work. */
export interface Watcher {
  say(text: string): void;
  /** Returns what to call once the run is closed. */
  onRun(run: Run): () => void;
  /** A ticket, or what is running, has changed. */
  onChange?(): void;
  onDelivery?(delivery: Delivery): void;
}

export interface ShiftOptions {
  watcher: Watcher;
  person?: Person;
  /** Rules stand in for the person, within these limits. With neither, whatever needs a person waits. */
  autopilot?: Limits;
  /** Caps on all the stages together, when there is no autopilot. */
  limits?: Limits;
  /** Chosen for this shift, in place of the configuration's. */
  mode?: Mode;
}

/** Ends all the work of a shift. No ticket is to blame. */
export class Halt extends Error {
  constructor(
    message: string,
    readonly why: 'stopped' | 'cap' | 'failed',
  ) {
    super(message);
  }
}

/** One spell of work on a backlog, attended or not. */
export class Shift {
  readonly watcher: Watcher;
  readonly person: Person | undefined;
  readonly isAutopilot: boolean;
  readonly mode: Mode | undefined;
  readonly allowance: Allowance;
  /** The stage of each ticket that is being worked on. */
  readonly running = new Map<string, string>();
  readonly busyLanes = new Set<string>();
  readonly deliveries: Delivery[] = [];
  readonly oneMergeAtATime = pLimit(1);
  readonly oneAuditAtATime = pLimit(1);
  /** The digest of the plan that the backlog is known to agree with. */
  auditedPlan?: string;
  private lease?: Promise<Lease>;
  private renewal?: NodeJS.Timeout;

  private constructor(
    readonly host: Host,
    readonly config: BacklogConfig,
    readonly desk: Desk,
    private readonly controller: AbortController,
    { watcher, person, autopilot, limits, mode }: ShiftOptions,
  ) {
    this.watcher = watcher;
    this.person = person;
    this.mode = mode;
    this.isAutopilot = autopilot !== undefined;
    this.allowance = new Allowance(autopilot ?? limits);
  }

  static async open(host: Host, options: ShiftOptions): Promise<Shift> {
    const config = host.project().config.backlog;
    const controller = new AbortController();
    const mostRetries = () => (!shift.renewal ? RETRIES.atFirst : shift.isAutopilot ? Infinity : RETRIES.attended);
    const patiently = patience(mostRetries, controller.signal, (text) => options.watcher.say(text));
    const desk = new Desk(await openTracker(config, host.folder, host.env), patiently);
    const shift: Shift = new Shift(host, config, desk, controller, options);
    return shift;
  }

  /** Aborts with a `Halt`. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  halt(message: string, why: Halt['why']): Halt {
    this.controller.abort(new Halt(message, why));
    return this.signal.reason as Halt;
  }

  /** Takes the lease, or makes sure of it. Call it before each change to a ticket or a shared branch. */
  async hold(): Promise<void> {
    const lease = await (this.lease ??= this.takeLease());
    if (!(await lease.renew()))
      throw this.halt('The lease ran out, and another Swarm has taken the backlog.', 'failed');
  }

  async close(): Promise<void> {
    this.halt('The work was stopped.', 'stopped');
    const lease = await this.lease?.catch(() => undefined);
    clearInterval(this.renewal);
    await lease?.release();
  }

  private async takeLease(): Promise<Lease> {
    const lease = await Lease.take(this.desk, this.host, this.signal);
    try {
      await this.desk.finishCreating();
    } catch (error) {
      await lease.release();
      throw error;
    }
    const renew = () =>
      this.hold().catch((error: unknown) => error instanceof Outage || this.halt(messageOf(error), 'failed'));
    this.renewal = setInterval(() => void renew(), RENEW_MS / 2).unref();
    return lease;
  }
}
