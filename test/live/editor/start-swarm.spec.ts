import { execFileSync } from 'node:child_process';
import { sidebarOf } from '../../e2e/sidebar-page';
import { expect, test } from '../../e2e/support';

const { SWARM_LIVE_MODEL: model, SWARM_LIVE_BASE_URL: address, SWARM_LIVE_MINUTES: minutes = 10 } = process.env;
const TASK = 'Write primes.js, a Node script that prints the prime numbers below 30, one on each line.';

test('Start Swarm, on a real model, has a child write working code', async ({ open }) => {
  expect(model && address, 'Set SWARM_LIVE_MODEL and SWARM_LIVE_BASE_URL').toBeTruthy();
  const providers = { [model.split('/')[0]]: { base_url: address } };
  const code = await open({ config: { model, providers, mode: 'auto' } });
  const { tree, row, log } = sidebarOf(code);
  await code.command('Swarm: Start Swarm');
  await code.answer('What should the swarm do?', TASK);

  await expect(row('coordinator, done')).toBeVisible({ timeout: Number(minutes) * 60_000 });
  await expect(tree.getByRole('treeitem', { level: 2 }).first()).toContainText('done');
  await expect(log).toContainText('primes.js');
  await code.screenshot('live');
  console.log(await log.innerText(), code.scratch.read('primes.js'));
  const { folder: cwd, env } = code.scratch;
  const printed = execFileSync(process.execPath, ['primes.js'], { cwd, env, encoding: 'utf8', timeout: 10_000 });
  expect(printed.trim().split(/\r?\n/).map(Number)).toEqual([2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
});
