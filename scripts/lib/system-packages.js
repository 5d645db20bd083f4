import { complaintOf, findProgram, runAlongside } from './programs.js';

const AS_ROOT = process.getuid?.() === 0 ? [] : ['sudo', '-n'];

export const findSystemChromium = () =>
  process.env.SWARM_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');

/** Whether apt can be run without asking for a password. */
export function mayInstallPackages() {
  if (process.platform !== 'linux' || !findProgram('apt-get')) return false;
  return AS_ROOT.length === 0 || !complaintOf('sudo', ['-n', 'true']);
}

export async function installPackages(names) {
  if (names.length === 0) return;
  console.log(`Installing ${names.join(', ')} with apt`);
  const [program, ...apt] = [...AS_ROOT, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq'];
  const quiet = { stdio: ['ignore', 'ignore', 'inherit'] };
  // One broken source fails the update, though the others may have all that is needed.
  await runAlongside(program, [...apt, 'update'], quiet);
  await runAlongside(program, [...apt, 'install', '-y', '--no-install-recommends', ...names], quiet);
}

/** What a person runs to install these Debian packages, or their namesakes on another system. */
export function installLine(names) {
  if (process.platform === 'darwin') return `brew install ${names.join(' ')}`;
  if (process.platform === 'win32') return `winget install ${names.join(' ')}`;
  const other = { dnf: 'dnf install', pacman: 'pacman -S', zypper: 'zypper install', apk: 'apk add' };
  const command = Object.entries(other).find(([program]) => findProgram(program))?.[1];
  if (findProgram('apt-get') || !command) return `sudo apt-get update && sudo apt-get install ${names.join(' ')}`;
  return `sudo ${command} ${[...new Set(names.map((name) => name.replace('bsdutils', 'util-linux')))].join(' ')}`;
}
