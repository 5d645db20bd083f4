import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, Refusal } from '../../protocol/errors';
import type { Environment } from '../../workspace/paths/storage';
import type { Repository } from '../git/repository';
import { createRetry, exponentialBackoff } from '../trackers/retry';
import { AccessDenied, Outage } from '../trackers/tracker';

const LONGEST_WAIT_MS = 3000;
/** A call's time limit doubles with each try. A query that a cut-off worker has taken holds a stage up for all of it. */
const [FIRST_CALL_MS, LONGEST_CALL_MS] = [3000, 15_000];
/** gRPC's status codes. */
const NOT_FOUND = 5;
const NO_ACCESS = [7, 16];
const UNAVAILABLE = 14;
const PASSING = [1, 2, 4, 8, 10, 13, UNAVAILABLE];

/** What the command line says. The rest comes from Temporal's own variables and configuration file. */
export interface ServerChoice {
  address: string;
  namespace?: string;
  taskQueue?: string;
}

/** A connection to Temporal, for one repository's task queue. */
export class Server {
  private isDown = false;

  private constructor(
    readonly client: Client,
    readonly options: ReturnType<typeof optionsFor>,
    readonly taskQueue: string,
    private readonly say: (text: string) => void,
  ) {}

  /** Throws a `Refusal` that says what is wrong. */
  static async connect(choice: ServerChoice, repository: Repository): Promise<Server> {
    const { env, remote, say } = repository.settings;
    if (!repository.remoteUrl)
      throw new Refusal(`Code reaches the workers through git, and this repository has no remote ${remote}.`);
    if ((await repository.git(['rev-parse', '--is-shallow-repository'])) === 'true')
      throw new Refusal('This clone is shallow, and merges need the history. Run git fetch --unshallow.');
    const taskQueue = choice.taskQueue || env.TEMPORAL_TASK_QUEUE || (await defaultTaskQueue(repository));
    let connection: Connection | undefined;
    try {
      const options = optionsFor(choice, env);
      const { namespace } = options;
      connection = await Connection.connect(options.connection);
      await connection.workflowService.describeNamespace({ namespace });
      return new Server(new Client({ connection, namespace }), options, taskQueue, say);
    } catch (error) {
      await connection?.close();
      throw new Refusal(`Temporal at ${choice.address} cannot be used. ${reasonOf(error)}`, { cause: error });
    }
  }

  /** Makes a call that can be repeated, and waits out a server that is down. `isLong` lifts the call's time limit. */
  call<Output>(work: () => Promise<Output>, signal: AbortSignal, isLong = false): Promise<Output> {
    const { client } = this;
    const backoff = (failures: number) => Math.min(exponentialBackoff(failures), LONGEST_WAIT_MS);
    const withRetry = createRetry({ mostRetries: () => Infinity, backoff, signal, say: () => undefined });
    let tries = 0;
    return withRetry(async () => {
      // The SDK never removes its listener, so it gets a signal that lasts for one call.
      const call = new AbortController();
      const abort = () => call.abort();
      signal.addEventListener('abort', abort);
      try {
        const limit = Math.min(FIRST_CALL_MS * 2 ** tries++, LONGEST_CALL_MS);
        const limited = isLong ? work : () => client.withDeadline(Date.now() + limit, work);
        const output = await client.withAbortSignal(call.signal, limited);
        this.note(false);
        return output;
      } catch (error) {
        signal.throwIfAborted();
        const code = grpcErrorIn(error)?.code ?? -1;
        if (NO_ACCESS.includes(code)) throw new AccessDenied(`Temporal refuses access. ${reasonOf(error)}`);
        if (!PASSING.includes(code)) throw error;
        if (code === UNAVAILABLE) this.note(true);
        throw new Outage(reasonOf(error));
      } finally {
        signal.removeEventListener('abort', abort);
      }
    });
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  private note(isDown: boolean): void {
    if (isDown !== this.isDown)
      this.say(
        `Temporal at ${this.options.connection.address} ${isDown ? 'does not answer. Waiting for it' : 'is back'}.`,
      );
    this.isDown = isDown;
  }
}

/** For `catch`: a workflow that has ended or never began gives undefined. */
export function ignoreNotFound(error: unknown): undefined {
  const isGone = error instanceof Error && error.name === 'WorkflowNotFoundError';
  if (isGone || grpcErrorIn(error)?.code === NOT_FOUND) return undefined;
  throw error;
}

/** The innermost cause, as the SDK's own messages only name the call. */
export function reasonOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return reasonOf(error.cause);
  return isGrpcServiceError(error) ? error.details : messageOf(error);
}

function grpcErrorIn(error: unknown): { code: number } | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error ? grpcErrorIn(error.cause) : undefined;
}

function optionsFor({ address, namespace }: ServerChoice, env: Environment) {
  const given = Object.entries(env).flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  const config = loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(given) });
  return {
    connection: { ...config.connectionOptions, address },
    namespace: namespace || config.namespace || 'default',
  };
}

/** Named after the first commit, so that clones agree on it, and repositories that share a server do not. */
async function defaultTaskQueue(repository: Repository): Promise<string> {
  const tip = (await repository.findBase()) ?? (await repository.currentCommit());
  return `swarm-${(await repository.git(['rev-list', '--first-parent', '--max-parents=0', tip])).slice(0, 12)}`;
}
