import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';

const SUFFIXES = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];

/** The path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  return names
    .flatMap((name) => folders.flatMap((folder) => SUFFIXES.map((suffix) => path.join(folder, name + suffix))))
    .find(existsSync);
}

/** Runs a program on this terminal, and says whether it succeeded. */
export function run(program, args, options) {
  // Windows runs a batch file only through its shell.
  const shell = program.endsWith('.cmd');
  const [command, ...words] = [program, ...args].map((word) => (shell ? `"${word}"` : word));
  return spawnSync(command, words, { stdio: 'inherit', shell, ...options }).status === 0;
}

export function mustRun(program, args, options) {
  if (!run(program, args, options)) throw new Error(`Failed: ${[program, ...args].join(' ')}`);
}

export function npm(...args) {
  mustRun(findProgram('npm') ?? 'npm', args);
}

/** Builds dist/, on a fresh clone too. */
export function installAndBuild() {
  if (!existsSync('node_modules/esbuild')) npm('ci', '--no-audit', '--no-fund');
  if (!process.env.SWARM_SKIP_BUILD) mustRun(process.execPath, ['scripts/build.js']);
}
