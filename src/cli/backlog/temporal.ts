import { createRequire } from 'node:module';
import { peerDependencies } from '../../../package.json';
import { loadTemporalDriver, loadTemporalWorker } from '../../backlog';
import { messageOf, Refusal } from '../../protocol/errors';
import { EXIT } from '../exit';
import type { CommandLine, Flags } from '../flags';
import { interruption } from '../terminal/interruption';
import { hostForRun } from '../trust';
import { withRemedy } from './remedies';
import { terminalWatcher } from './terminal';

const PACKAGES = Object.entries(peerDependencies).filter(([name]) => name.startsWith('@temporalio/'));
/** The driver needs no native code, so it also runs where a worker cannot. */
const FOR_DRIVER = ['@temporalio/client', '@temporalio/envconfig'];

/** `swarm worker`. */
export async function workerCommand({ flags }: CommandLine): Promise<number> {
  const choice = serverChoice(flags);
  if (!choice) throw new Refusal('Name the server: swarm worker --temporal HOST:PORT [--slots N].');
  const { runWorker } = await load(
    PACKAGES.map(([name]) => name),
    loadTemporalWorker,
  );
  const host = await hostForRun(process.cwd(), flags);
  const [watcher, until] = [terminalWatcher(flags, false), interruption()];
  try {
    const isClean = await runWorker(host, { ...choice, slots: flags.slots ?? 1, mode: flags.mode, watcher, until });
    // Temporal's threads keep the process alive while they wait for a server that is down.
    setTimeout(() => process.exit(), 1000).unref();
    return isClean ? EXIT.done : EXIT.failed;
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(withRemedy(error, host.project().config.backlog.branch)) : error;
  }
}

/** For `swarm backlog auto`. Undefined without --temporal. */
export async function workersFor(flags: Flags) {
  const choice = serverChoice(flags);
  return choice && (await load(FOR_DRIVER, loadTemporalDriver)).temporalWorkers(choice);
}

function serverChoice({ temporal: address, namespace, 'task-queue': taskQueue }: Flags) {
  if (address) return { address, namespace, taskQueue };
  if (namespace ?? taskQueue) throw new Refusal('--namespace and --task-queue go with --temporal HOST:PORT.');
  return undefined;
}

async function load<Module>(needed: string[], importIt: () => Promise<Module>): Promise<Module> {
  const { resolve } = createRequire(import.meta.url);
  try {
    for (const name of needed) resolve(name);
  } catch {
    const line = `npm install -g ${PACKAGES.map(([name, version]) => `${name}@${version}`).join(' ')}`;
    throw new Refusal(
      `--temporal needs Temporal's packages. Install them beside Swarm (without -g if Swarm is in a project):\n\n    ${line}`,
    );
  }
  return importIt().catch((error: unknown) => {
    throw new Refusal(`Temporal's packages do not load on this machine. ${messageOf(error)}`);
  });
}
