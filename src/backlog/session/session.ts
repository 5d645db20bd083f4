import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { BacklogConfig } from '../../definitions/config/backlog-config';
import type { Host, Run } from '../../engine';
import { messageOf } from '../../protocol/errors';
import type { Mode } from '../../protocol/rules';
import type { Usage } from '../../protocol/usage';
import type { Proposal } from '../../tools/submit-result';
import type { Delivery } from '../pipeline/delivery';
import { SetupProblem } from '../core/setup-problem';
import { openTracker } from '../trackers/open-tracker';
import { createRetry, withinGrace } from '../trackers/retry';
import { Outage } from '../trackers/tracker';
import { Lease, RENEW_MS } from './lease';
import { MergeQueue } from '../pipeline/merge-queue';
import { SessionSpending, type SessionCaps } from './spending';
import { TicketStore } from './ticket-store';

/** At first the user would rather hear that the tracker is down. Later, giving up could lose a paid-for result. */
const RETRIES = { atFirst: 2, attended: 8 };

/** The tracker, the lease and the guard on agents' shells are set up from these when a session opens. */
const FIXED_KEYS = [
  'tracker',
  'team',
  'repository',
  'project',
  'states',
  'trusted_authors',
  'branch',
  'remote',
] as const;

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
  /** The run is paused. True once it moves again, false to give it up. */
  attend(run: Run, signal: AbortSignal): Promise<boolean>;
}

/** How a host follows the work. */
export interface Watcher {
  say(text: string): void;
  /** Follows `say`, for what the user should not have to find in a log. */
  highlight?(text: string): void;
  /** Returns what to call once the run is closed. */
  onRun(run: Run, ticket?: string): () => void;
  /** A ticket, or what is running, has changed. */
  onChange?(): void;
  onDelivery?(delivery: Delivery): void;
}

export interface SessionOptions {
  watcher: Watcher;
  person?: Person;
  /** Rules stand in for the person, within these limits. With neither, whatever needs a person waits. */
  autopilot?: SessionCaps;
  /** Caps on all the stages together, when there is no autopilot. */
  limits?: SessionCaps;
  /** Chosen for this session, in place of the configuration's. */
  mode?: Mode;
}

/** Ends all the work of a session. No ticket is to blame. */
export class Halt extends Error {
  constructor(
    message: string,
    readonly why: 'stopped' | 'cap' | 'failed',
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

/** One spell of work on a backlog, attended or not. */
export class BacklogSession {
  readonly watcher: Watcher;
  readonly person: Person | undefined;
  readonly isAutopilot: boolean;
  readonly mode: Mode | undefined;
  readonly spending: SessionSpending;
  /** The stage of each ticket that is being worked on. */
  readonly running = new Map<string, string>();
  readonly busyLanes = new Set<string>();
  readonly deliveries: Delivery[] = [];
  /** What each stage that a stop or a cap cut short had cost. */
  readonly stoppedStages: { title: string; usage: Usage }[] = [];
  readonly mergeQueue = new MergeQueue();
  readonly onePostAtATime = pLimit(1);
  readonly oneAuditAtATime = pLimit(1);
  /** The digest of the plan that the backlog is known to agree with. */
  auditedPlan?: string;
  private lease?: Promise<Lease>;
  private renewal?: NodeJS.Timeout;

  private constructor(
    readonly host: Host,
    /** As of the last `reloadConfig`. */
    public config: BacklogConfig,
    readonly store: TicketStore,
    private readonly controller: AbortController,
    private readonly closing: AbortController,
    { watcher, person, autopilot, limits, mode }: SessionOptions,
  ) {
    this.watcher = watcher;
    this.person = person;
    this.mode = mode;
    this.isAutopilot = autopilot !== undefined;
    this.spending = new SessionSpending(autopilot ?? limits);
  }

  static async open(host: Host, options: SessionOptions): Promise<BacklogSession> {
    const config = host.project().config.backlog;
    const [controller, closing] = [new AbortController(), new AbortController()];
    const mostRetries = () => (!session.renewal ? RETRIES.atFirst : session.isAutopilot ? Infinity : RETRIES.attended);
    const withRetry = createRetry(mostRetries, controller.signal, (text) => options.watcher.say(text));
    const store = new TicketStore(await openTracker(config, host.folder, host.env, closing.signal), withRetry);
    const session: BacklogSession = new BacklogSession(host, config, store, controller, closing, options);
    return session;
  }

  /** Aborts with a `Halt`. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Aborts later than `signal`, once paid-for results are recorded and the lease is given back. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  halt(message: string, why: Halt['why'], cause?: unknown): Halt {
    this.controller.abort(new Halt(message, why, cause));
    return this.signal.reason as Halt;
  }

  stop(): void {
    this.halt('You stopped the work.', 'stopped');
  }

  /** Reads the configuration's files as they are now. Throws a `Halt` when the session cannot go on under them. */
  reloadConfig(): void {
    let config: BacklogConfig;
    try {
      config = (this.host.reloadProject ?? this.host.project)().config.backlog;
    } catch (error) {
      throw new Halt(`The configuration cannot be used. ${messageOf(error)}`, 'failed', error);
    }
    const changed = FIXED_KEYS.find((key) => !isDeepStrictEqual(config[key], this.config[key]));
    if (changed) throw new Halt(`backlog.${changed} has changed. Start again to go on with it.`, 'failed');
    if (this.isAutopilot && !config.check) {
      const kind = this.host.project().unaccepted.length > 0 ? 'unaccepted' : 'noCheck';
      const problem = new SetupProblem(kind, 'backlog.check has been removed, or changed and not yet accepted.');
      throw new Halt(problem.message, 'failed', problem);
    }
    this.config = config;
  }

  /** Takes the lease, or makes sure of it. Call it before each change to a ticket or a shared branch. */
  async ensureLease(): Promise<void> {
    const lease = await (this.lease ??= this.takeLease());
    if (!(await lease.renew()))
      throw this.halt('The lease ran out, and another Swarm has taken the backlog.', 'failed');
  }

  async close(): Promise<void> {
    this.halt('The work was stopped.', 'stopped');
    const lease = await this.lease?.catch(() => undefined);
    clearInterval(this.renewal);
    if (lease) await withinGrace(lease.release(), this.signal).catch(() => lease.unlock());
    this.closing.abort();
  }

  private async takeLease(): Promise<Lease> {
    const lease = await Lease.take(this.store, this.host, this.signal);
    try {
      await this.store.finishCreating();
    } catch (error) {
      await lease.release();
      throw error;
    }
    const renew = () =>
      this.ensureLease().catch(
        (error: unknown) => error instanceof Outage || this.halt(messageOf(error), 'failed', error),
      );
    this.renewal = setInterval(() => void renew(), RENEW_MS / 2).unref();
    return lease;
  }
}
