import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import manifest from '../../package.json';
import { copyOfCheckout, installAndRun, run, SLOW } from './installing';

test('swarm runs when installed from npm pack', { timeout: SLOW }, async () => {
  const copy = await copyOfCheckout();
  cpSync('dist', copy.path('dist'), { recursive: true });
  // `prepare` would only build dist/ again, and npm 10 runs it even with --ignore-scripts.
  const { prepare, ...scripts } = manifest.scripts;
  expect(prepare).toBe(scripts.build);
  copy.write({ 'package.json': JSON.stringify({ ...manifest, scripts }) });
  const { stdout } = await run('npm', ['pack', '--silent'], { cwd: copy.folder });
  await installAndRun(copy.path(stdout.trim()));
});
