import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import path from 'node:path';
import which from 'which';
import { codeOf, Refusal } from '../../protocol/errors';
import type { Environment } from '../paths/storage';
import { openLog, type CommandLog } from './output';
import { killFamily, killNow } from './process-family';

const LOG_CHECK_MS = 250;
const LARGEST_LOG = 100_000_000;
/** The shell line that holds a command back until `begin`. If Swarm dies first, the command never runs. */
const GATE = 'read -r && exec "$0" -c "$1" <"$2"';

export interface Launch {
  command: string;
  cwd: string;
  env: Environment;
  logPath: string;
  /** A log of its own for standard error, which otherwise goes to `logPath`. */
  errorLogPath?: string;
  /** The file to give as standard input. A pipe of Node's is a socket, on which opening /dev/stdin fails. */
  inputPath?: string;
  /** A program and its arguments that run the shell, such as a sandbox. */
  wrapper?: readonly string[];
}

export interface RunningCommand {
  pid: number;
  /** The shell's exit code, or null when a signal ended it. By then its output is in the log. */
  exited: Promise<number | null>;
  /** Kills all that the command started, also after its shell has exited. Every command needs this call. */
  kill(): Promise<void>;
}

const running = new Set<number>();

/** Prepares a shell line in its own process group. It runs once `begin` is called. */
export async function launch(request: Launch): Promise<RunningCommand & { begin(): void }> {
  const { command, cwd, env, logPath, errorLogPath, inputPath = '/dev/null', wrapper = [] } = request;
  if (!existsSync(cwd)) throw new Refusal(`The folder ${cwd} no longer exists.`);
  const shell = findShell(env);
  const [program = '', ...args] = [...wrapper, shell, '-c', GATE, shell, command, inputPath];
  const log = await openLog(logPath);
  let errorLog = log;
  try {
    if (errorLogPath) errorLog = await openLog(errorLogPath);
    const logs = [...new Set([log, errorLog])];
    const detached = process.platform !== 'win32';
    const child = spawn(program, args, { cwd, env, detached, stdio: ['pipe', log.fd, errorLog.fd], windowsHide: true });
    const exited = new Promise<number | null>((resolve) => child.once('exit', resolve)).finally(() =>
      logs.forEach((one) => one.flush()),
    );
    if (child.pid === undefined) await once(child, 'spawn');
    // A wrapper that fails closes the pipe early. Its exit code and output say why.
    child.stdin?.on('error', () => undefined);
    return { ...supervise(Number(child.pid), exited, logs), begin: () => void child.stdin?.end('\n') };
  } catch (error) {
    log.close();
    if (errorLog !== log) errorLog.close();
    throw codeOf(error) === 'ENOENT' ? new Refusal(`Commands need ${program}, which is not on the PATH.`) : error;
  }
}

function supervise(pid: number, exited: Promise<number | null>, logs: CommandLog[]): RunningCommand {
  if (running.size === 0) process.on('exit', killAllNow);
  running.add(pid);
  let hasExited = false;
  void exited.then(() => (hasExited = true));
  let killed: Promise<void> | undefined;
  const end = async (note = '') => {
    clearInterval(watch);
    // Windows cannot find the children of a process that has ended, and soon gives its id to another.
    if (process.platform !== 'win32' || !hasExited) await killFamily(pid);
    await exited;
    for (const log of logs) {
      log.flush();
      log.append(note);
      log.close();
    }
    running.delete(pid);
    if (running.size === 0) process.off('exit', killAllNow);
  };
  const watch = setInterval(() => {
    if (logs.some((log) => log.size() > LARGEST_LOG))
      killed ??= end('\n[Killed for writing more than 100 MB of output.]\n');
  }, LOG_CHECK_MS);
  return { pid, exited, kill: () => (killed ??= end()) };
}

/** Kills every running command, for a host that exits with no time to close its runs. */
function killAllNow(): void {
  for (const pid of running) killNow(pid);
}

/** A program's path. Relative folders of the PATH do not count, since a repository could fill them. */
export function findProgram(name: string, env: Environment): string | undefined {
  return which.sync(name, { path: env.PATH ?? '', all: true, nothrow: true })?.find((file) => path.isAbsolute(file));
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
