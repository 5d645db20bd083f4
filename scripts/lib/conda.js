import { homedir } from 'node:os';
import path from 'node:path';
import { findProgram, runAlongside } from './programs.js';

export const CACHE = path.join(homedir(), '.cache', 'swarm-dev');

export const GET_CONDA =
  process.platform === 'darwin' ? 'brew install micromamba' : '"$SHELL" <(curl -L https://micro.mamba.pm/install.sh)';

export const findConda = () => findProgram('micromamba', 'mamba', 'conda');

/** The command that puts a package from conda-forge into a folder of its own. */
export const condaCommand = (prefix, name) => [
  findConda(),
  'create',
  '-y',
  '-q',
  '-p',
  prefix,
  '-c',
  'conda-forge',
  name,
];

export async function installFromConda(prefix, name) {
  const [conda, ...args] = condaCommand(prefix, name);
  if (!conda) return false;
  console.log(`Installing ${name} from conda-forge into ${prefix}`);
  return runAlongside(conda, args);
}
