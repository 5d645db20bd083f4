import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { fetchDesktop } from './lib/desktop.js';
import { installAndBuild, run } from './lib/programs.js';
import { RUNS_BROWSER_TESTS, setUp, stopFor } from './lib/set-up.js';
import { Timings } from './lib/timings.js';

const REPORTS = 'test-results/reports';
const PLAYWRIGHT = 'node_modules/@playwright/test/cli.js';
/** The Playwright test that only carries the host suite into code-server. */
const CARRIER = 'host-suite.spec.ts';

const totals = { passed: 0, failed: 0 };
const skips = [];
const retried = [];
const timings = new Timings();

const desktop = await timings.phase('Set-up', () => setUp().then(() => fetchDesktop()));
if (!desktop && !RUNS_BROWSER_TESTS) stopFor([['The tests need VS Code. Check the connection.', 'npm test']]);
await timings.phase('Build', installAndBuild);
process.env.SWARM_SKIP_BUILD = '1';
rmSync(REPORTS, { recursive: true, force: true });
mkdirSync(REPORTS, { recursive: true });

await timings.phase('Vitest', runVitest);
if (desktop) await timings.phase('Host suite', runHostSuiteOnDesktop);
if (RUNS_BROWSER_TESTS) await timings.phase('Playwright', runPlaywright);
else console.log('Not run here: the Playwright tests, since there is no code-server for Windows.');

console.log(timings.report());
for (const title of retried) console.log(`PASSED ONLY ON ITS SECOND TRY ${title}`);
for (const skip of skips) console.log(`SKIPPED ${skip}`);
// Elsewhere, the tests that are about Linux skip themselves.
if (process.platform === 'linux' && skips.length > 0) {
  console.log('Every test can run on Linux, so a skip counts as a failure.');
  totals.failed += skips.length;
}
console.log('Not run here: the install from a git URL, which takes minutes. It is `npm run test:release`.');
console.log(`${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.failed > 0 ? 1 : 0;

function runVitest() {
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${REPORTS}/vitest.json`];
  const succeeded = run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...reporters]);
  const files = report('vitest')?.testResults ?? [];
  for (const { name, startTime, endTime } of files) timings.addToFile(path.relative('.', name), endTime - startTime);
  const tests = files.flatMap((file) => file.assertionResults);
  count(
    succeeded,
    tests.map(({ fullName, status }) => ({ title: fullName, status })),
  );
}

async function runHostSuiteOnDesktop() {
  const { runOnDesktop } = await import('./lib/host-suite.js');
  countHostSuite(await runOnDesktop(desktop));
}

function runPlaywright() {
  const args = [PLAYWRIGHT, 'test', '--reporter=list,json', ...(desktop ? ['--grep-invert', CARRIER] : [])];
  const env = { ...process.env, PLAYWRIGHT_JSON_OUTPUT_FILE: `${REPORTS}/playwright.json` };
  const succeeded = run(process.execPath, args, { env });
  const specsOf = ({ specs = [], suites = [] }) => [...specs, ...suites.flatMap(specsOf)];
  const specs = specsOf(report('playwright') ?? {});
  for (const { file, title, tests } of specs) {
    for (const { duration } of tests[0].results) timings.addToFile(path.join('test/e2e', file), duration);
    if (tests[0].status === 'flaky') retried.push(title);
  }
  const carried = specs.find(({ file }) => file === CARRIER)?.ok ?? false;
  if (!desktop) countHostSuite(carried);
  const statuses = { expected: 'passed', flaky: 'passed', skipped: 'skipped' };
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
