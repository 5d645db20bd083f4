import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { ensureCodeServer, NO_CODE_SERVER } from './lib/code-server.js';
import { fetchDesktop } from './lib/desktop.js';
import { installAndBuild, run } from './lib/programs.js';

const REPORTS = 'test-results/reports';
const PLAYWRIGHT = 'node_modules/@playwright/test/cli.js';
/** The Playwright test that only carries the host suite into code-server. */
const CARRIER = 'host-suite.spec.ts';

const totals = { passed: 0, failed: 0 };
const skips = [];

installAndBuild();
process.env.SWARM_SKIP_BUILD = '1';
rmSync(REPORTS, { recursive: true, force: true });
mkdirSync(REPORTS, { recursive: true });

runVitest();
const desktop = await fetchDesktop();
if (desktop) countHostSuite(await (await import('./lib/host-suite.js')).runOnDesktop(desktop));
const missing = await whatBrowserTestsLack();
if (missing) skips.push(`the Playwright tests${desktop ? '' : ' and the host suite'}: ${missing}`);
else runPlaywright();

for (const skip of skips) console.log(`SKIPPED ${skip}`);
if (process.env.CI === 'true' && skips.length > 0) {
  console.log('Under CI=true a skip counts as a failure.');
  totals.failed += skips.length;
}
console.log('Not run here: the install from a git URL, which takes minutes. It is `npm run test:release`.');
console.log(`${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.failed > 0 ? 1 : 0;

function runVitest() {
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${REPORTS}/vitest.json`];
  const succeeded = run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...reporters]);
  const tests = report('vitest')?.testResults.flatMap((file) => file.assertionResults) ?? [];
  count(
    succeeded,
    tests.map(({ fullName, status }) => ({ title: fullName, status })),
  );
}

function runPlaywright() {
  const args = [PLAYWRIGHT, 'test', '--reporter=list,json', ...(desktop ? ['--grep-invert', CARRIER] : [])];
  const env = { ...process.env, PLAYWRIGHT_JSON_OUTPUT_FILE: `${REPORTS}/playwright.json` };
  const succeeded = run(process.execPath, args, { env });
  const specsOf = ({ specs = [], suites = [] }) => [...specs, ...suites.flatMap(specsOf)];
  const specs = specsOf(report('playwright') ?? {});
  const carried = specs.find(({ file }) => file === CARRIER)?.ok ?? false;
  if (!desktop) countHostSuite(carried);
  const statuses = { expected: 'passed', skipped: 'skipped' };
  const own = specs.filter(({ file }) => file !== CARRIER);
  count(
    succeeded || (!desktop && !carried),
    own.map(({ title, tests }) => ({ title, status: statuses[tests[0].status] ?? 'failed' })),
  );
}

function countHostSuite(succeeded) {
  count(succeeded, report('host') ?? []);
}

/** A runner that fails with no failed test, as when a file does not load, counts as one failure. */
function count(succeeded, tests) {
  const failed = tests.filter(({ status }) => status === 'failed').length;
  totals.failed += Math.max(failed, succeeded ? 0 : 1);
  totals.passed += tests.filter(({ status }) => status === 'passed').length;
  skips.push(...tests.filter(({ status }) => status !== 'passed' && status !== 'failed').map(({ title }) => title));
}

function report(name) {
  const file = `${REPORTS}/${name}.json`;
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

async function whatBrowserTestsLack() {
  if (!ensureCodeServer()) return NO_CODE_SERVER;
  const { findChromium } = await import('./lib/chromium.js');
  if (!findChromium()) run(process.execPath, [PLAYWRIGHT, 'install', 'chromium']);
  return findChromium() ? undefined : 'Chromium is missing and could not be downloaded. Set SWARM_CHROMIUM to its path';
}
