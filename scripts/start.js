import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { ensureCodeServer, installExtension, NO_CODE_SERVER, startCodeServer } from './lib/code-server.js';
import { fetchDesktop, hasDisplay } from './lib/desktop.js';
import { findProgram, installAndBuild, mustRun } from './lib/programs.js';

const folders = process.argv.slice(2, 3).map((folder) => path.resolve(process.env.INIT_CWD ?? '.', folder));
const profile = path.resolve('.vscode-test/start');
const developing = ['--new-window', `--extensionDevelopmentPath=${process.cwd()}`, ...folders];

installAndBuild();
const installed = hasDisplay && findProgram('code', 'code-insiders', 'codium');
const fetched = installed ? undefined : await fetchDesktop();
if (installed) mustRun(installed, developing);
else if (fetched)
  mustRun(fetched, [`--user-data-dir=${profile}`, `--extensions-dir=${profile}/extensions`, ...developing]);
else if (await ensureCodeServer()) await serve();
else {
  console.error(`No VS Code can be opened here, and ${NO_CODE_SERVER}.`);
  console.error('`npm run package` makes a .vsix that you can install in VS Code elsewhere.');
  process.exitCode = 1;
}

async function serve() {
  const { makeVsix } = await import('./lib/vsix.js');
  const vsix = path.join(profile, 'swarm.vsix');
  mkdirSync(profile, { recursive: true });
  await makeVsix(vsix);
  installExtension(vsix, { profile, env: process.env });
  const password = randomBytes(12).toString('hex');
  const env = { ...process.env, PASSWORD: password };
  const server = await startCodeServer({ profile, env, flags: ['--auth', 'password'] });
  const query = folders.map((folder) => `?${new URLSearchParams({ folder })}`).join('');
  console.log(`\nVS Code with Swarm is at ${server.url}/${query}\nPassword: ${password}\nPress Ctrl+C to end it.`);
  // The server has a process group of its own, which the terminal's signals do not reach.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, server.stop);
  await server.exited;
}
