import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { WithStartWorkflowOperation, WorkflowUpdateFailedError } from '@temporalio/client';
import { timeoutSignal, untilAborted } from '../../protocol/abort';
import { messageOf } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import { noUsage } from '../../protocol/usage';
import { folderStorage, type Location } from '../../workspace/paths/storage';
import { writeAtomicSync } from '../../workspace/paths/write-atomic';
import { Halt } from '../core/halt';
import { commitMessage } from '../git/catch-up';
import { dropUnfinished, land, startBranch, unfinishedBranch, type Landed } from '../git/landing';
import type { Repository } from '../git/repository';
import type { BacklogSession } from '../session/session';
import type { OpenWorkers, Workers } from '../session/workers';
import type {
  AgentReport,
  AgentRequest,
  CheckReport,
  CheckRequest,
  StageReport,
  StageRequest,
} from '../stages/request';
import { newKey } from '../tickets/records';
import { Outage } from '../trackers/tracker';
import { FINISH, RUN_STAGE, STOP, workflowId, type Job, type Runs } from './contract';
import { unpackError } from './errors';
import { Fleet, type Sent } from './fleet';
import { Parcels, type Branches, type Parcel } from './parcels';
import { ignoreNotFound, reasonOf, Server, type ServerChoice } from './server';

/** How long a stopped stage has to bring its work back, and how long the server has for a last word. */
const STOP_MS = 20_000;
const LAST_CALL_MS = 5000;

type Address = Pick<Job, 'id' | 'seal'>;

interface Collected {
  parcel: Parcel | undefined;
  /** Why Temporal gave the stage up. */
  failure: string | undefined;
  landed: Landed | undefined;
}

export function temporalWorkers(choice: ServerChoice): OpenWorkers {
  return async (session, repository) => new Driver(session, repository, await Server.connect(choice, repository));
}

/** Sends the pipeline's stages to workers, and brings their work to the tickets' branches. Only it moves those. */
class Driver implements Workers {
  private readonly fleet: Fleet;
  private readonly parcels: Parcels;
  private readonly ending = new AbortController();
  /** The parcels that an earlier driver left, and that nothing has asked for yet. */
  private leftovers?: Promise<Set<string>>;
  /** By workflow, the parcel whose report the pipeline has. It stays until the tracker has that too. */
  private readonly delivered = new Map<string, string>();
  private readonly open = new Set<string>();

  constructor(
    private readonly session: BacklogSession,
    private readonly repository: Repository,
    private readonly server: Server,
  ) {
    this.fleet = new Fleet(session, server);
    this.parcels = new Parcels(repository, server.taskQueue, 'driver', session.closed);
  }

  get slots(): number {
    return this.fleet.slots;
  }

  moreSlots(): Promise<unknown> {
    return this.fleet.moreSlots();
  }

  stageOf(ticket: string): Sent | undefined {
    return this.fleet.sent.get(this.workflowOf(ticket));
  }

  run(request: AgentRequest, signal: AbortSignal): Promise<AgentReport>;
  run(request: CheckRequest, signal: AbortSignal): Promise<CheckReport>;
  async run(request: StageRequest, signal: AbortSignal): Promise<StageReport> {
    const { session, fleet } = this;
    signal.throwIfAborted();
    const [ticket, stage, title] =
      request.kind === 'check'
        ? [request.ticket, 'check', 'The check']
        : [request.ticket?.ticket, request.role, request.title];
    const workflow = ticket ? this.workflowOf(ticket) : workflowId(this.server.taskQueue, stage);
    const leftovers = await (this.leftovers ??= this.begin());
    const job = { ...addressOf(session.host, request), stage, silenceSeconds: session.config.worker_seconds };
    const sent = fleet.add(workflow, ticket ? `${ticket} ${stage}` : title);
    this.open.add(workflow);
    try {
      const earlier = leftovers.delete(job.id) ? await this.takeUp(sent, job, signal) : undefined;
      // What ended the last night does not end this one.
      if (earlier && (signal.aborted || isResult(earlier.parcel))) return this.reportOf(sent, job, earlier, signal);
      const nonce = await this.send(sent, job, request, earlier?.parcel?.state.runs ?? {});
      const failure = await this.execute(sent, { ...job, nonce }, signal);
      return this.reportOf(sent, job, await this.collect(sent, job, failure), signal);
    } finally {
      fleet.sent.delete(workflow);
    }
  }

  async release(ticket: string): Promise<void> {
    await this.end(this.workflowOf(ticket));
  }

  async close(isCutShort: boolean): Promise<void> {
    this.ending.abort();
    if (this.leftovers) {
      // A night that was cut short may not have come to them.
      const unwanted = isCutShort ? [] : await this.leftovers.catch(() => []);
      await Promise.allSettled([
        this.fleet.sendLimits(timeoutSignal(LAST_CALL_MS), true),
        this.parcels.remove([...unwanted]),
        ...[...this.open].map((workflow) => this.end(workflow)),
      ]);
    }
    await this.server.close();
  }

  private workflowOf(ticket: string): string {
    return workflowId(this.server.taskQueue, `ticket/${ticket}`);
  }

  /** At the first stage, by when the lease is held. */
  private async begin(): Promise<Set<string>> {
    const { ending, session } = this;
    const leftovers = new Set(await this.parcels.list());
    this.fleet.follow(ending.signal).catch((error: unknown) => {
      if (!ending.signal.aborted) session.halt(reasonOf(error), 'failed', error);
    });
    return leftovers;
  }

  private async send(
    { workflowId: workflow }: Sent,
    address: Address,
    request: StageRequest,
    runs: Runs,
  ): Promise<string> {
    const { session, repository } = this;
    const nonce = newKey();
    const start = request.kind === 'agent' ? await this.startOf(request) : undefined;
    const order = { nonce, request, start, branch: repository.settings.branch, mode: session.mode };
    const spent = [this.delivered.get(workflow) ?? []].flat().filter((id) => id !== address.id);
    await this.parcels.send(address, order, { runs }, spent);
    this.delivered.delete(workflow);
    return nonce;
  }

  private async startOf(request: AgentRequest): Promise<Branches | undefined> {
    const landing = landingOf(request);
    if (!landing) return undefined;
    const head = await startBranch(this.repository, landing, request.base);
    return { head, unfinished: await this.repository.local(unfinishedBranch(landing.branch)) };
  }

  /** Waits for a stage that a killed driver sent out. */
  private async takeUp(sent: Sent, job: Omit<Job, 'nonce'>, signal: AbortSignal): Promise<Collected | undefined> {
    const { order, state } = (await this.parcels.read(job)) ?? {};
    if (!order || !state) return undefined;
    this.session.watcher.say(`${sent.label} was sent out before, and is taken up where it is.`);
    for (const run of Object.keys(state.runs)) this.fleet.earlierRuns.add(run);
    const failure = state.outcome ? undefined : await this.execute(sent, { ...job, nonce: order.nonce }, signal);
    return this.collect(sent, job, failure);
  }

  /** Fetches what has become of the stage, and puts whatever was built on the ticket's branch. */
  private async collect(sent: Sent, address: Address, failure: string | undefined): Promise<Collected> {
    const parcel = await this.parcels.read(address);
    if (parcel) this.fleet.ended(sent, parcel.state.outcome && parcel.state.worker, parcel.state.runs);
    return { parcel, failure, landed: parcel && (await this.land(parcel)) };
  }

  /** Returns why Temporal gave the stage up, if it did. */
  private async execute(sent: Sent, job: Job, signal: AbortSignal): Promise<string | undefined> {
    const { server, fleet } = this;
    const { client, taskQueue } = server;
    const waiting = new AbortController();
    sent.queuedAt = Date.now();
    const update = async () => {
      await fleet.sendLimits(signal);
      const startWorkflowOperation = new WithStartWorkflowOperation('ticket', {
        workflowId: sent.workflowId,
        taskQueue,
        workflowIdConflictPolicy: 'USE_EXISTING',
      });
      const options = { args: [job] as [Job], updateId: job.nonce, startWorkflowOperation };
      await client.workflow.executeUpdateWithStart(RUN_STAGE, options).catch((error: unknown) => {
        ignoreNotFound(error);
        throw new Outage('The workflow has ended, so it is started again.');
      });
    };
    const ended = server.call(update, waiting.signal, true);
    try {
      await untilAborted(ended, signal).catch(async (error: unknown) => {
        if (!signal.aborted) throw error;
        await this.stop(sent, ended).catch(() => undefined);
      });
      return undefined;
    } catch (error) {
      if (error instanceof WorkflowUpdateFailedError) return reasonOf(error);
      throw error;
    } finally {
      waiting.abort();
    }
  }

  private async stop(sent: Sent, ended: Promise<void>): Promise<void> {
    const { server, fleet } = this;
    const handle = server.client.workflow.getHandle(sent.workflowId);
    const briefly = timeoutSignal(LAST_CALL_MS);
    await fleet.look(sent, briefly);
    if (!sent.worker) return void (await server.call(() => handle.terminate('Stopped.'), briefly));
    await server.call(() => handle.signal(STOP), briefly);
    await untilAborted(ended, timeoutSignal(STOP_MS));
  }

  private async land({ order: { request, start }, state: { work } }: Parcel): Promise<Landed | undefined> {
    const { repository } = this;
    const landing = request.kind === 'agent' && landingOf(request);
    if (!landing || !start || !work) return undefined;
    const { branch } = landing;
    if (work.unfinished) await repository.move(unfinishedBranch(branch), work.unfinished);
    else if (start.unfinished) await dropUnfinished(repository, branch, start.unfinished);
    return work.head === start.head ? undefined : land(repository, { ...landing, from: start.head }, work.head);
  }

  private reportOf(
    sent: Sent,
    { id }: Address,
    { parcel, failure, landed }: Collected,
    signal: AbortSignal,
  ): StageReport {
    const { outcome, worker, runs = {} } = parcel?.state ?? {};
    // A worker that has not answered a stop in time may still bring its work, for the next night.
    if (outcome || !worker || !signal.aborted) this.delivered.set(sent.workflowId, id);
    if (!outcome) {
      signal.throwIfAborted();
      throw new Error(`No worker could finish the stage. ${failure ?? 'It is no longer on the git remote.'}`);
    }
    const { report, error } = outcome;
    const wordsFor = (why: Halt['why'], message: string) =>
      messageOf(signal.reason ?? unpackError({ type: 'halt', why, message }, worker));
    if (error) {
      if (error.type !== 'halt') throw unpackError(error, worker);
      const [run, message] = [Object.keys(runs).at(-1), wordsFor(error.why, error.message)];
      // This attempt never began, but the cost of those before it still goes on the ticket.
      if (run) return { run, receipt: '', usage: sent.usage, spent: noUsage(), failure: message, halt: error.why };
      throw error.why === 'cap' ? new Halt(message, 'cap') : this.session.halt(message, error.why);
    }
    if (!('run' in report)) return report;
    const ending = report.halt ? { ...report, failure: wordsFor(report.halt, report.failure) } : report;
    // The fleet has counted it, unless it was another night's.
    return withLanding({ ...ending, spent: noUsage() }, landed);
  }

  /** Removes the workflow's last parcel, and lets the workflow complete. Neither is worth failing a ticket for. */
  private async end(workflow: string): Promise<void> {
    const { server, delivered } = this;
    if (!this.open.delete(workflow)) return;
    const spent = delivered.get(workflow);
    delivered.delete(workflow);
    const finish = () => server.client.workflow.getHandle(workflow).signal(FINISH);
    await Promise.allSettled([
      this.parcels.remove(spent ? [spent] : []),
      server.call(finish, timeoutSignal(LAST_CALL_MS)),
    ]);
  }
}

function landingOf({ build, ticket, role }: AgentRequest) {
  if (!build || !ticket) return undefined;
  return { branch: build.branch, ownerKey: build.ownerKey, message: commitMessage(ticket.title, ticket.ticket, role) };
}

function isResult(parcel: Parcel | undefined): boolean {
  const report = parcel?.state.outcome?.report;
  return report !== undefined && !('halt' in report && report.halt);
}

/** A person may have added to the branch while the worker built. */
function withLanding(report: AgentReport, landed: Landed | undefined): AgentReport {
  if (!landed) return report;
  if (landed.obstacle === undefined) return { ...report, commit: report.commit && landed.head };
  if (report.result?.verdict === 'pass')
    return { ...report, result: undefined, commit: undefined, failure: landed.obstacle };
  return { ...report, commit: undefined, remark: joinSections([landed.obstacle, report.remark]) };
}

/** A ticket's stage has the same address at the next start in this folder, which so finds it under way or done. */
function addressOf({ env, folder }: Location, request: StageRequest): Address {
  const file = path.join(folderStorage(env, folder), 'backlog-seal');
  if (!existsSync(file)) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeAtomicSync(file, randomBytes(32), { mode: 0o600 });
  }
  const derive = (text: string) => createHmac('sha256', readFileSync(file)).update(text).digest('hex');
  const { ticket, results, task } = (request.kind === 'agent' && request.ticket) || { ticket: newKey() };
  const owner = request.kind === 'agent' && [request.role, request.build?.ownerKey];
  const id = derive(JSON.stringify([ticket, results, task, owner])).slice(0, 20);
  return { id, seal: derive(id) };
}
