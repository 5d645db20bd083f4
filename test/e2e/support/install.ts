import { mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ensureCodeServer, installExtension, NO_CODE_SERVER } from '../../../scripts/lib/code-server.js';
import { installAndBuild } from '../../../scripts/lib/programs.js';
import { makeScratch } from '../../support/scratch';

const FOLDER = path.resolve('.vscode-test/installed');
export const EXTENSIONS = path.join(FOLDER, 'extensions');

/** Packs the extension and installs it, so that tests drive what a user gets. */
export default async function install() {
  if (!(await ensureCodeServer())) throw new Error(NO_CODE_SERVER);
  installAndBuild();
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  const { makeVsix } = await import('../../../scripts/lib/vsix.js');
  const vsix = path.join(FOLDER, 'swarm.vsix');
  await makeVsix(vsix);
  const scratch = makeScratch();
  try {
    installExtension(vsix, { profile: scratch.folder, extensions: EXTENSIONS, env: scratch.env });
  } finally {
    scratch.remove();
  }
}
