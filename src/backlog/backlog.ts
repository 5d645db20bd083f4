import type { BacklogConfig } from '../definitions/config/backlog-config';
import type { Host, Run } from '../engine';
import type { Proposal } from '../tools/submit-result';
import { offerFreshStart, prepareAttended, runTicket, type TicketOutcome } from './attended';
import { dryRun, runAutopilot, type AutopilotResult } from './autopilot';
import { openConversation, type Offer } from './conversation';
import { STOPPED_BY_USER } from './core/halt';
import { findPullRequests } from './git/pull-requests';
import { Repository } from './git/repository';
import { archiveBacklog } from './pipeline/archive';
import { Pipeline } from './pipeline/pipeline';
import { createTickets } from './pipeline/product-owner';
import { checkAgents } from './pipeline/preflight';
import { otherHolder } from './session/lease';
import { BacklogSession, type SessionOptions } from './session/session';
import type { OpenWorkers } from './session/workers';
import { hostForAgents } from './stages/agent-host';
import type { AgentSetting } from './stages/agent-run';
import { localRunner } from './stages/local-runner';
import type { StageRunner } from './stages/request';
import { meterRun } from './stages/usage-meter';
import type { Reading } from './tickets/overview';
import type { Draft } from './trackers/tracker';

export interface BacklogOptions extends Omit<SessionOptions, 'hasWorkers'> {
  /** Other machines run the stages. */
  workers?: OpenWorkers;
  /** Runs the stages in place of this process. */
  stageRunner?: StageRunner;
}

/** A folder's backlog, open for work. It takes the lease at its first change, and keeps that until `close`. */
export class Backlog {
  private pipeline?: Pipeline;
  /** Shared by all the tickets that the user starts. */
  private prepared?: Promise<Pipeline>;

  private constructor(
    private readonly session: BacklogSession,
    private readonly options: BacklogOptions,
  ) {}

  static async open(host: Host, options: BacklogOptions): Promise<Backlog> {
    const { watcher, workers } = options;
    let backlog: Backlog | undefined;
    const onChange = () => (backlog?.pipeline?.publish(), watcher.onChange?.());
    const session = await BacklogSession.open(host, {
      ...options,
      hasWorkers: workers !== undefined,
      watcher: { ...watcher, onChange },
    });
    return (backlog = new Backlog(session, options));
  }

  get config(): BacklogConfig {
    return this.session.config;
  }

  /** For messages: "Linear team ENG". */
  get trackerName(): string {
    return this.session.store.tracker.name;
  }

  get isAttended(): boolean {
    return this.session.person !== undefined;
  }

  /** Aborts with a `Halt` when the work is stopped. */
  get signal(): AbortSignal {
    return this.session.signal;
  }

  /** Aborts with a `Halt` when the cap on spending is reached. */
  get capReached(): AbortSignal {
    return this.session.spending.capReached;
  }

  /** The activity of each ticket that is being worked on here. */
  get running(): ReadonlyMap<string, string> {
    return this.pipeline?.running ?? new Map();
  }

  async read(): Promise<Reading> {
    const { store, host } = this.session;
    const board = await store.read();
    const isUnderWay = board.tickets.some(({ state }) => state === 'doing');
    return { board, holder: isUnderWay ? await otherHolder(store, host) : undefined };
  }

  /** Runs a ticket that the user has asked for, blocked or not. Several may run at once. */
  runTicket(id: string): Promise<TicketOutcome> {
    const { session } = this;
    return runTicket(session, id, () => (this.prepared ??= prepareAttended(session, this.openPipeline)));
  }

  /** Works through the backlog with nobody there. Throws a `Refusal` when it cannot start. */
  runAutopilot(): Promise<AutopilotResult> {
    return runAutopilot(this.session, this.openPipeline);
  }

  /** What the autopilot would do, and what would keep it from starting. */
  dryRun(): Promise<{ lines: string[]; obstacles: Error[] }> {
    return dryRun(this.session, this.openPipeline);
  }

  /**
   * Starts a conversation with the product owner, or reopens one. It takes no lease, so other work goes on beside it.
   * The caller closes the run, and passes the proposals that the user approves to `createProposed`.
   */
  async talkToProductOwner(
    start: { topic: string } | { resume: string },
    onOffer: (offer: Offer, run: Run) => void,
  ): Promise<Run> {
    if ('topic' in start) checkAgents(this.session.host);
    return openConversation(this.session, start, onOffer);
  }

  /** Shows a conversation to the watcher, and counts it towards the caps. Returns the function that ends both. */
  watch(run: Run): () => void {
    const releases = [meterRun(this.session.spending, run).stop, this.session.watcher.onRun(run)];
    return () => releases.forEach((release) => release());
  }

  /** Creates the proposed tickets that the backlog does not have by now. Returns their IDs. */
  createProposed(proposals: Proposal[]): Promise<string[]> {
    return createTickets(this.session, proposals);
  }

  /** Creates a ticket as a person would, without the lease. Returns its ID. */
  createTicket(draft: Draft): Promise<string> {
    return this.session.store.tracker.create(draft);
  }

  /** Creates the shared branch from the commit that the user is on. False when it exists already. */
  async createBranch(): Promise<boolean> {
    const repository = await this.openRepository();
    if (await repository.findBase()) return false;
    await repository.move(this.config.branch, await repository.currentCommit());
    return true;
  }

  /** Archives every open ticket, and returns their IDs. */
  archive(): Promise<string[]> {
    return archiveBacklog(this.session, this.running);
  }

  /** Archives the open tickets if the user agrees. The host then closes this, and talks over `freshStartTopic`. */
  offerFreshStart(): Promise<boolean> {
    return offerFreshStart(this.session, this.running);
  }

  stop(message = STOPPED_BY_USER): void {
    this.session.halt(message, 'stopped');
  }

  /** Stops the work, and gives up the lease. */
  async close(): Promise<void> {
    const isCutShort = this.signal.aborted || this.capReached.aborted;
    this.stop('The work was stopped.');
    await this.pipeline?.close(isCutShort);
    await this.session.close();
  }

  private openRepository(): Promise<Repository> {
    const { host, config, withRetry, signal, watcher } = this.session;
    const [{ folder, env }, { branch, remote }] = [host, config];
    return Repository.open({ folder, env, branch, remote, withRetry, signal, say: (text) => watcher.say(text) });
  }

  /** Changes nothing in the repository or the tracker. */
  private readonly openPipeline = async (): Promise<Pipeline> => {
    if (this.pipeline) return this.pipeline;
    const { session } = this;
    const repository = await this.openRepository();
    const pulls = await findPullRequests(repository, { config: () => session.config, closed: session.closed });
    const workers = await this.options.workers?.(session, repository);
    const runner =
      workers?.run.bind(workers) ?? this.options.stageRunner ?? localRunner(repository, await this.agentSetting());
    return (this.pipeline = new Pipeline(session, { repository, pulls }, runner, workers));
  };

  private async agentSetting(): Promise<AgentSetting> {
    const { session } = this;
    const { mode, person, watcher } = session;
    return {
      host: await hostForAgents(session.host, session.config.branch),
      mode,
      person,
      watcher,
      meter: session.spending,
      backoff: session.isAutopilot ? session.backoff : undefined,
      halt: (...given) => session.halt(...given),
    };
  }
}
