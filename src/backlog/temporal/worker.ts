import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import path from 'node:path';
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { Host } from '../../engine';
import { endOrphans } from '../../engine/history';
import { hasSandbox } from '../../exec/run-command';
import { packageFile } from '../../package-files';
import { timeoutSignal, untilAborted } from '../../protocol/abort';
import { messageOf } from '../../protocol/errors';
import type { Mode } from '../../protocol/rules';
import { folderStorage } from '../../workspace/paths/storage';
import { takeLock } from '../../workspace/process/process-lock';
import { SetupProblem } from '../core/setup-problem';
import { Checkout } from '../git/checkout';
import { Repository } from '../git/repository';
import { checkAgents } from '../pipeline/preflight';
import { checkProblems } from '../session/check-problems';
import { createRetry, exponentialBackoff } from '../trackers/retry';
import { Attempt, HEARTBEAT_MS, type Workshop } from './attempt';
import { identityOf, type Activities } from './contract';
import { Parcels } from './parcels';
import { Server, type ServerChoice } from './server';

/** How long a worker that is told to end has to hand its stages back. */
const GRACE_MS = 25_000;
const RETRIES_AT_FIRST = 2;

export interface WorkerOptions extends ServerChoice {
  slots: number;
  /** Whether a flag chose the mode. */
  mode: Mode | undefined;
  watcher: Workshop['watcher'];
  /** Resolves when the worker should end. */
  until: Promise<unknown>;
}

/** Takes stages from Temporal. Throws a `Refusal` when it cannot start. False when it left some of them unreturned. */
export async function runWorker(given: Host, options: WorkerOptions): Promise<boolean> {
  const { slots, watcher } = options;
  requireReady(given, options.mode);
  const { name: holder, release } = takeNumber(given);
  const [ending, gone] = [new AbortController(), new AbortController()];
  setMaxListeners(0, gone.signal);
  let isTaking = false;
  void options.until.then(() => {
    ending.abort();
    (isTaking ? timeoutSignal(GRACE_MS) : timeoutSignal(0)).addEventListener('abort', () => gone.abort());
  });

  const { folder, env } = given;
  const { branch, remote } = given.project().config.backlog;
  const say = (text: string) => watcher.say(text);
  const mostRetries = () => (isTaking ? Infinity : RETRIES_AT_FIRST);
  const withRetry = createRetry({ mostRetries, backoff: exponentialBackoff, signal: gone.signal, say });
  const checkoutPrefix = `${holder}-`;
  const repository = await Repository.open({
    folder,
    env,
    branch,
    remote,
    withRetry,
    signal: gone.signal,
    say,
    checkoutPrefix,
  });
  const server = await Server.connect(options, repository);
  try {
    const { taskQueue } = server;
    repository.remoteUrl = undefined;
    // An agent with these could give any worker a stage. The sandbox needs the two paths, to hide their files.
    const host = {
      ...given,
      env: Object.fromEntries(
        Object.entries(env).filter(([name]) => !/^TEMPORAL_(?!CONFIG_FILE$|TLS_CLIENT_KEY_PATH$)/i.test(name)),
      ),
    };
    const parcels = new Parcels(repository, taskQueue, holder, gone.signal);
    const name = `${hostname()}:${process.pid}`;
    const workshop = { name, host, repository, branchPrefix: `swarm-${holder}/`, parcels, server, watcher };
    await clearLeftovers(workshop);

    const logger = new DefaultLogger('ERROR', ({ message, meta }) =>
      say(`Temporal: ${message} ${messageOf(meta?.error ?? '')}`.trim()),
    );
    const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' });
    Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
    const connection = await NativeConnection.connect(server.options.connection);
    const worker = await Worker.create({
      connection,
      namespace: server.options.namespace,
      taskQueue,
      identity: identityOf(name, slots),
      workflowsPath: packageFile('dist/workflows.js'),
      activities: { stage: (job) => new Attempt(workshop, job).run() } satisfies Activities,
      maxConcurrentActivityTaskExecutions: slots,
      // A stop reaches a stage with the answer to a heartbeat.
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      // The other workers wait this long for a dead one that had the ledger in memory.
      stickyQueueScheduleToStartTimeout: '2 seconds',
    });
    if (ending.signal.aborted) return true;
    isTaking = true;
    ending.signal.addEventListener('abort', () => worker.getState() === 'RUNNING' && worker.shutdown());
    if (!hasSandbox(host)) say('There is no sandbox here: commands and the check run with your own rights.');
    say(`The worker ${name} takes stages from the task queue ${taskQueue}, ${slots} at a time.`);
    await untilAborted(worker.run(), gone.signal);
    await connection.close();
    return true;
  } catch (error) {
    if (gone.signal.aborted) return !isTaking;
    throw error;
  } finally {
    await server.close();
    release();
  }
}

/** A worker that could not run stages would fail every ticket that it took. */
function requireReady(host: Host, mode: Mode | undefined): void {
  const project = host.project();
  if (!mode && project.config.mode === 'ask')
    throw new SetupProblem('noMode', 'No mode is chosen, and nobody will be there to approve.');
  // The check itself is the driver's.
  const unaccepted = checkProblems(project).find(({ kind }) => kind === 'unaccepted');
  if (unaccepted) throw unaccepted;
  checkAgents(host);
}

/** The first number that no live worker in this clone has. It keeps their checkouts and branches apart. */
function takeNumber({ env, folder }: Host) {
  for (let number = 1; ; number++) {
    const name = `worker${number}`;
    const lock = takeLock(path.join(folderStorage(env, folder), 'worker-locks', name));
    if ('release' in lock) return { name, release: lock.release };
  }
}

/** The stages of a killed worker have gone to others. */
async function clearLeftovers({ host, repository, branchPrefix }: Workshop): Promise<void> {
  await endOrphans(host);
  for (const checkout of await Checkout.all(repository)) await checkout.remove();
  const listed = await repository.git(['for-each-ref', '--format=%(refname:lstrip=2)', `refs/heads/${branchPrefix}`]);
  if (listed) await repository.git(['branch', '-q', '-D', ...listed.split('\n')]);
}
