import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../protocol/errors';
import { git, NO_HOOKS } from '../workspace/git/git';
import { runCommand, type CommandHost } from './run-command';

export interface NewCheckout {
  cwd: string;
  /** The working folder that the checkout was made from. */
  source: string;
  signal?: AbortSignal;
  /** Runs the command in the sandbox, if there is one. An install can run scripts that agents wrote. */
  confined?: boolean;
}

/** The ignored files to copy into a worktree, as git pathspecs. `prefix` is the working folder within the checkout. */
export function copiedFiles(host: CommandHost, prefix = ''): string[] {
  const folder = prefix.replace(/[[*?\\]/g, '\\$&');
  return host.project().config.worktree.copy.map((glob) => `:(glob)${path.posix.join(folder, glob)}`);
}

/** Runs the configured command, and tells whether there is one. A `Refusal` holds the output of one that fails. */
export async function runSetUp(host: CommandHost, { source, ...request }: NewCheckout): Promise<boolean> {
  const { setup: command, setup_timeout: seconds } = host.project().config.worktree;
  if (!command) return false;
  const env = { ...host.env, SWARM_SOURCE: source };
  const { exitCode, timedOut, output } = await runCommand(
    { ...host, env },
    { ...request, command, timeout: seconds * 1000 },
  );
  if (exitCode === 0) return true;
  const how = timedOut
    ? `ran past worktree.setup_timeout (${seconds} s)`
    : exitCode === null
      ? 'was killed'
      : `exited with ${exitCode}`;
  throw new Refusal(`The worktree's set-up, \`${command}\`, ${how}.\n${output}`.trim());
}

/** Does `worktree.copy` for a checkout that git made from a commit. Returns the names, relative to `cwd`. */
export async function copyFiles(host: CommandHost, { cwd, source, signal }: NewCheckout): Promise<string[]> {
  const globs = copiedFiles(host);
  const list = [...NO_HOOKS, 'ls-files', '-z', '--others', '--', ...globs];
  const found = globs.length > 0 ? (await git(list, { cwd: source, env: host.env, signal })).split('\0') : [];
  // A name with a slash at its end is another repository.
  const names = found.filter((name) => /[^/]$/.test(name) && !existsSync(path.join(cwd, name)));
  for (const name of names) {
    await cp(path.join(source, name), path.join(cwd, name), { force: false, verbatimSymlinks: true });
  }
  return names;
}
