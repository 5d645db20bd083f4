import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';

declare const REPORT_FILE: string;

/** VS Code calls this inside its extension host. */
export async function run(): Promise<void> {
  const { default: Mocha } = await import('mocha');
  const mocha = new Mocha({ timeout: 180_000, failZero: true });
  for (const name of readdirSync(__dirname)) if (name.endsWith('.mocha.cjs')) mocha.addFile(path.join(__dirname, name));
  const tests = [];
  const failures = await new Promise((resolve) =>
    mocha
      .run(resolve)
      .on('pass', (test) => tests.push({ title: test.fullTitle(), status: 'passed' }))
      .on('pending', (test) => tests.push({ title: test.fullTitle(), status: 'skipped' }))
      .on('fail', (test, error) => tests.push({ title: test.fullTitle(), status: 'failed', error: error.stack })),
  );
  mkdirSync(path.dirname(REPORT_FILE), { recursive: true });
  writeFileSync(REPORT_FILE, JSON.stringify(tests));
  if (failures) throw new Error(`${failures} tests failed.`);
}
