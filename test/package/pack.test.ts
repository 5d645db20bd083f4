import { realpathSync, symlinkSync } from 'node:fs';
import { test } from 'vitest';
import { copyOfCheckout, installAndRun, run, SLOW } from './installing';

test('swarm runs when installed from npm pack', { timeout: SLOW }, async () => {
  // Packing builds, which must not replace dist/ under the other tests.
  const copy = await copyOfCheckout();
  symlinkSync(realpathSync('node_modules'), copy.path('node_modules'), 'junction');
  const { stdout } = await run('npm', ['pack', '--silent'], { cwd: copy.folder });
  await installAndRun(copy.path(stdout.trim()));
});
