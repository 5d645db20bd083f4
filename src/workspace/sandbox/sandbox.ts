import { existsSync } from 'node:fs';
import * as z from 'zod';
import { folderStorage, type Environment } from '../paths/storage';
import { bubblewrap, whyNoBubblewrap } from './bubblewrap';
import { secretVariables } from './credentials';
import { gitView } from './git-view';
import { withDenials } from './hiding';
import { joinPrivateNetwork } from './network';
import { planPathRules, type Confinement } from './path-rules';
import { holdPlaceholders } from './placeholders';
import { SEATBELT, seatbelt } from './seatbelt';

export const SandboxSettings = z
  .strictObject({
    enabled: z.boolean().default(true),
    /** Whether confined commands can reach other machines. */
    network: z.boolean().default(true),
    /** More folders that confined commands may write to. */
    writable: z.array(z.string().min(1)).default([]),
    /** Files and folders that confined commands can neither read nor write. */
    hidden: z.array(z.string().min(1)).default([]),
    /** Credentials and denied files that confined commands may read after all. `$NAME` is a variable. */
    shown: z.array(z.string().min(1)).default([]),
  })
  .prefault({});
export type SandboxSettings = z.infer<typeof SandboxSettings>;

/** What the user should be told before choosing `auto`, or undefined when commands will be confined. */
export function whyNoSandbox(settings: SandboxSettings, env: Environment): string | undefined {
  const cause = causeOfNoSandbox(settings, env);
  return cause && `There is no sandbox, so in auto mode commands can change anything that you can. ${cause}`;
}

function causeOfNoSandbox({ enabled }: SandboxSettings, env: Environment): string | undefined {
  if (!enabled) return 'The configuration sets sandbox.enabled to false.';
  if (process.platform === 'linux') return whyNoBubblewrap(env);
  if (process.platform === 'darwin') return existsSync(SEATBELT) ? undefined : `${SEATBELT} is missing.`;
  return 'Swarm has one on Linux and macOS only. On Windows, open the folder in WSL or a container.';
}

export interface Sandbox {
  /** The program and arguments to put before the command's own. */
  wrapper: string[];
  /** The paths that the command cannot change. */
  fixed: string[];
  /** Cleans up. Call it once, when the command and all that it started have ended. */
  release(): void;
}

/** Builds the sandbox for one command. Check `whyNoSandbox` first. */
export async function confine(confinement: Confinement, settings: SandboxSettings): Promise<Sandbox> {
  const { env, checkout, mainFolder } = confinement;
  const variables = secretVariables(env).filter((name) => !settings.shown.includes(`$${name}`));
  // A variable that is shown is of no use without the file or socket that it names.
  const shown = settings.shown.map((entry) => (entry.startsWith('$') && env[entry.slice(1)]) || entry);
  const planned = withDenials(await planPathRules(confinement, settings.writable), confinement, { ...settings, shown });
  const view = await gitView(planned, confinement, shown);
  const pathRules = [...planned, ...view.pathRules];
  // Before the sandbox starts, since a command can read the environment of bubblewrap itself.
  const changes = variables.flatMap((name) => ['-u', name]);
  if (view.programs) changes.push(`PATH=${view.programs}:${env.PATH}`);
  const environment = changes.length > 0 ? ['/usr/bin/env', ...changes] : [];
  const fixed = pathRules.filter((pathRule) => !pathRule.writable).map((pathRule) => pathRule.path);
  if (process.platform === 'darwin')
    return {
      wrapper: [...environment, ...seatbelt(pathRules, settings.network)],
      fixed,
      release: () => view.release(),
    };

  let network: Awaited<ReturnType<typeof joinPrivateNetwork>> | undefined;
  try {
    if (!settings.network) network = await joinPrivateNetwork(env);
    const removePlaceholders = holdPlaceholders(folderStorage(env, mainFolder), checkout, pathRules);
    return {
      wrapper: [...environment, ...(network?.wrapper ?? []), ...bubblewrap(pathRules, checkout, env)],
      fixed,
      release: () => (removePlaceholders(), view.release(), network?.leave()),
    };
  } catch (error) {
    view.release();
    network?.leave();
    throw error;
  }
}
