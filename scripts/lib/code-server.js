import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { CACHE, condaCommand, installFromConda } from './conda.js';

const VERSION = '4.114.0';
const PACKAGE = `code-server=${VERSION}`;
const PREFIX = process.env.SWARM_CODE_SERVER ?? path.join(CACHE, `code-server-${VERSION}`);
// The package's own launcher takes whichever Node is on PATH.
const [NODE, ENTRY] = ['bin/node', 'share/code-server/out/node/entry.js'].map((file) => path.join(PREFIX, file));

export const BUILT_IN_EXTENSIONS = path.join(PREFIX, 'share/code-server/lib/vscode/extensions');

export const NO_CODE_SERVER = 'code-server is missing, and installing it takes micromamba, mamba or conda';

export const hasCodeServer = () => existsSync(ENTRY);
export const codeServerLine = () => condaCommand(PREFIX, PACKAGE).join(' ');

/** Installs code-server from conda-forge if need be, and says whether it is there. */
export async function ensureCodeServer() {
  return hasCodeServer() || installFromConda(PREFIX, PACKAGE);
}

/** `profile` is a folder for everything that code-server stores. */
function commandLine({ profile, extensions = path.join(profile, 'extensions') }, ...more) {
  const config = path.join(profile, 'config.yaml');
  return [ENTRY, '--config', config, '--user-data-dir', profile, '--extensions-dir', extensions, ...more];
}

export function installExtension(vsix, { env, ...folders }) {
  execFileSync(NODE, commandLine(folders, '--install-extension', vsix, '--force'), { env, stdio: 'pipe' });
}

/** Starts VS Code on a free port of the loopback interface. */
export async function startCodeServer({ env, flags, ...folders }) {
  const quiet = ['telemetry', 'update-check', 'getting-started-override'].map((name) => `--disable-${name}`);
  const child = spawn(NODE, commandLine(folders, '--bind-addr', '127.0.0.1:0', ...quiet, ...flags), {
    env: { ...env, EXTENSIONS_GALLERY: '{}' },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const exited = once(child, 'exit');
  const stop = () => child.exitCode ?? child.signalCode ?? process.kill(-child.pid, 'SIGTERM');
  process.once('exit', stop);

  let output = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        output += text;
        const address = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(output)?.[1];
        if (address) resolve(address);
      });
    }
    exited.then(() => reject(new Error(`code-server did not start:\n${output}`)), reject);
  });
  return { url, exited, stop: () => (stop(), exited) };
}
