import { pathToFileURL } from 'node:url';
import { test } from 'vitest';
import { copyOfCheckout, installAndRun, SLOW } from './installing';

test('swarm runs when installed from a git URL', { timeout: SLOW }, async () => {
  const copy = await copyOfCheckout();
  copy.commitAll();
  await installAndRun(`git+${pathToFileURL(copy.folder)}`);
});
