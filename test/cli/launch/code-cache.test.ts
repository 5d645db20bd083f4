import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { version } from '../../../package.json';
import { scratchFor } from '../../support/harness';

const [CACHE] = readdirSync('dist').filter((name) => name.endsWith('.cache'));

/** Prints whether V8 refused the cache that a script was given. */
const SPY = `data:text/javascript,import { Script } from 'node:vm';
  const { runInThisContext } = Script.prototype;
  Script.prototype.runInThisContext = function () {
    console.error('refused:', this.cachedDataRejected);
    return runInThisContext.call(this);
  };`;

test.each([
  ['is used', () => {}, [], false],
  ['is missing, as for another Node', (cache) => rmSync(cache), [], undefined],
  ['is cut short', (cache) => truncateSync(cache, 100_000), [], true],
  ['was made under other flags', () => {}, ['--no-opt'], true],
])('the command runs once, and loads further chunks, when its code cache %s', (_, change, flags, refused) => {
  const { path, folder, env } = scratchFor();
  cpSync('dist', path('~/swarm/dist'), { recursive: true, filter: (file) => /^dist(.cli[^/\\]*)?$/.test(file) });
  change(path(`~/swarm/dist/${CACHE}`));
  const swarm = (...args) =>
    spawnSync(process.execPath, [...flags, '--import', SPY, path('~/swarm/dist/cli.js'), ...args], {
      cwd: folder,
      env,
      encoding: 'utf8',
    });
  cpSync('package.json', path('~/swarm/package.json'));
  expect(swarm('--version')).toMatchObject({ status: 0, stdout: `${version}\n`, stderr: `refused: ${refused}\n` });
  const { status, stderr } = swarm('worker');
  expect([status, stderr.match(/Name the server/g)?.length]).toEqual([2, 1]);
});
