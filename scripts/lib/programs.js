import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';

const SUFFIXES = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];

/** The path of the first of these programs that is on PATH. No library does this, as it runs before `npm ci`. */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  return names
    .flatMap((name) => folders.flatMap((folder) => SUFFIXES.map((suffix) => path.join(folder, name + suffix))))
    .find(existsSync);
}

function invocation(program, args, options) {
  // Windows runs a batch file only through its shell.
  const shell = program.endsWith('.cmd');
  const [command, ...words] = [program, ...args].map((word) => (shell ? `"${word}"` : word));
  return [command, words, { stdio: 'inherit', shell, ...options }];
}

/** Runs a program on this terminal, and says whether it succeeded. */
export function run(program, args, options) {
  return spawnSync(...invocation(program, args, options)).status === 0;
}

/** As `run`, while other work goes on. */
export function runAlongside(program, args, options) {
  return new Promise((resolve) => {
    const child = spawn(...invocation(program, args, options));
    child.on('error', () => resolve(false)).on('exit', (status) => resolve(status === 0));
  });
}

/** Why a program fails, or undefined if it succeeds. */
export function complaintOf(program, args) {
  const { status, stderr, error } = spawnSync(program, args, { encoding: 'utf8' });
  return status === 0 ? undefined : error?.message || stderr.trim() || `exit code ${status}`;
}

export function mustRun(program, args, options) {
  if (!run(program, args, options)) throw new Error(`Failed: ${[program, ...args].join(' ')}`);
}

export function npm(...args) {
  mustRun(findProgram('npm') ?? 'npm', args);
}

const INSTALL = ['ci', '--no-audit', '--no-fund'];
const hasDependencies = () => existsSync('node_modules/esbuild');

export async function installDependencies() {
  return hasDependencies() || runAlongside(findProgram('npm') ?? 'npm', INSTALL);
}

/** Builds dist/, on a fresh clone too. */
export function installAndBuild() {
  if (!hasDependencies()) npm(...INSTALL);
  if (!process.env.SWARM_SKIP_BUILD) mustRun(process.execPath, ['scripts/build.js']);
}
