import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../protocol/errors';
import type { Environment } from './storage';

const GRACE_MS = 500;
const POLL_MS = 20;

export interface Launch {
  command: string;
  cwd: string;
  env: Environment;
  /** Receives standard output and standard error. A file, unlike a pipe, cannot be held open by a grandchild. */
  logPath: string;
}

export interface RunningCommand {
  pid: number;
  /** The shell's exit code, or null when a signal ended it. */
  exited: Promise<number | null>;
  /** Ends the whole process group, also when the shell itself has already gone. */
  kill(): Promise<void>;
}

/** Starts a shell line in its own process group, with no standard input. */
export async function launch({ command, cwd, env, logPath }: Launch): Promise<RunningCommand> {
  const shell = findShell(env);
  mkdirSync(path.dirname(logPath), { recursive: true });
  const log = openSync(logPath, 'a');
  try {
    const detached = process.platform !== 'win32';
    const child = spawn(shell, ['-c', command], { cwd, env, detached, stdio: ['ignore', log, log], windowsHide: true });
    const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
    await once(child, 'spawn');
    const { pid } = child;
    if (pid === undefined) throw new Error(`${shell} did not start.`);
    let killed: Promise<void> | undefined;
    return { pid, exited, kill: () => (killed ??= killGroup(pid).then(async () => void (await exited))) };
  } finally {
    closeSync(log);
  }
}

export async function killGroup(pid: number): Promise<void> {
  if (process.platform === 'win32') {
    await new Promise((resolve) => execFile('taskkill', ['/pid', String(pid), '/t', '/f'], resolve));
    return;
  }
  if (!signalGroup(pid, 'SIGTERM')) return;
  for (let waited = 0; waited < GRACE_MS && signalGroup(pid, 0); waited += POLL_MS) await sleep(POLL_MS);
  signalGroup(pid, 'SIGKILL');
}

export function groupIsAlive(pid: number): boolean {
  return process.platform !== 'win32' && signalGroup(pid, 0);
}

function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

function findShell(env: Environment): string {
  if (process.platform !== 'win32') return 'bash';
  // The `bash` on a Windows PATH is WSL's, which sees another file system.
  const besideGit = (env.PATH ?? env.Path ?? '').split(path.delimiter).map((folder) => path.join(folder, '..'));
  const installed = path.join(env.ProgramFiles ?? 'C:\\Program Files', 'Git');
  const shell = [installed, ...besideGit].map((folder) => path.join(folder, 'bin', 'bash.exe')).find(existsSync);
  if (!shell) throw new Refusal('Commands need Git Bash. Install Git for Windows.');
  return shell;
}
