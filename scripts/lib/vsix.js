import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { createVSIX } from '@vscode/vsce';
import { npm } from './programs.js';

/** The Marketplace's name for each target, and ripgrep's. */
export const TARGETS = {
  'linux-x64': 'linux-x64',
  'linux-arm64': 'linux-arm64',
  'linux-armhf': 'linux-arm',
  'darwin-x64': 'darwin-x64',
  'darwin-arm64': 'darwin-arm64',
  'win32-x64': 'win32-x64',
  'win32-arm64': 'win32-arm64',
};

export const THIS_TARGET = Object.keys(TARGETS).find((name) => TARGETS[name] === `${process.platform}-${process.arch}`);

/** Packs the built extension with one target's ripgrep. */
export async function makeVsix(packagePath, { target = THIS_TARGET, scanForSecrets = false } = {}) {
  if (!TARGETS[target]) throw new Error(`Give one of these targets: ${Object.keys(TARGETS).join(', ')}.`);
  // The bundles find packages here, and vsce leaves out only the top node_modules.
  const shipped = 'dist/node_modules';
  try {
    for (const name of ['@vscode/ripgrep', `@vscode/ripgrep-${TARGETS[target]}`]) {
      cpSync(ripgrepPackage(name), path.join(shipped, name), { recursive: true });
    }
    await createVSIX({
      packagePath,
      target,
      dependencies: false,
      allowMissingRepository: true,
      // The extension's page in VS Code can show neither the README's picture nor its links.
      readmePath: 'media/details.md',
      rewriteRelativeLinks: false,
      allowPackageAllSecrets: !scanForSecrets,
      allowPackageEnvFile: !scanForSecrets,
    });
  } finally {
    rmSync(shipped, { recursive: true, force: true });
  }
}

function ripgrepPackage(name) {
  if (existsSync(`node_modules/${name}`)) return `node_modules/${name}`;
  const { version } = JSON.parse(readFileSync('node_modules/@vscode/ripgrep/package.json', 'utf8'));
  const prefix = '.vscode-test/ripgrep';
  // Without --force, npm refuses a package that is meant for another platform.
  npm('install', '--prefix', prefix, '--force', '--no-save', '--no-audit', '--no-fund', `${name}@${version}`);
  return `${prefix}/node_modules/${name}`;
}
