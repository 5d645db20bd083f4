import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import path from 'node:path';
import { realPath } from './paths';

export type Environment = Record<string, string | undefined>;

export function swarmHome(env: Environment): string {
  return realPath(process.cwd(), env.SWARM_HOME || path.join(userHome(env), '.swarm'));
}

export function userHome(env: Environment): string {
  return (process.platform === 'win32' ? env.USERPROFILE : env.HOME) ?? homedir();
}

/** What Swarm keeps about one folder, out of reach of the folder's own files. */
export function folderStorage(env: Environment, folder: string): string {
  const real = realPath(process.cwd(), folder);
  const digest = createHash('sha256').update(real).digest('hex').slice(0, 12);
  return path.join(swarmHome(env), 'workspaces', `${path.basename(real)}-${digest}`);
}
