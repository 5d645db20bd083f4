import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { build } from 'esbuild';

const FOLDER = path.resolve('.vscode-test/host');

/** Builds the small extension that offers a model, with the Mocha suite inside it. Returns its folder. */
export async function buildHostSuite() {
  rmSync(FOLDER, { recursive: true, force: true });
  await build({
    entryPoints: ['test/vscode/provider/provider.ts', 'test/vscode/suite.ts', 'test/vscode/*.mocha.ts'],
    entryNames: '[name]',
    outdir: FOLDER,
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    external: ['vscode', 'mocha'],
    define: { REPORT_FILE: JSON.stringify(path.resolve('test-results/reports/host.json')) },
    logLevel: 'warning',
  });
  copyFileSync('test/vscode/provider/package.json', path.join(FOLDER, 'package.json'));
  return FOLDER;
}

/** Runs the suite in desktop VS Code, on scratch folders, and says whether it passed. */
export async function runOnDesktop(vscodeExecutablePath) {
  const { runTests } = await import('@vscode/test-electron');
  const provider = await buildHostSuite();
  const root = mkdtempSync(path.join(tmpdir(), 'swarm-host-'));
  const [project, profile] = ['project', 'profile'].map((name) => path.join(root, name));
  mkdirSync(project);
  try {
    await runTests({
      vscodeExecutablePath,
      extensionDevelopmentPath: [process.cwd(), provider],
      extensionTestsPath: path.join(provider, 'suite.cjs'),
      extensionTestsEnv: { HOME: root, USERPROFILE: root, SWARM_HOME: path.join(root, '.swarm') },
      launchArgs: [project, `--user-data-dir=${profile}`, '--disable-workspace-trust', '--use-inmemory-secretstorage'],
    });
    return true;
  } catch {
    return false;
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}
