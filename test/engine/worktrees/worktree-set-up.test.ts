import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { copyFiles, runSetUp } from '../../../src/exec/worktree-set-up';
import { byAgent, setUp } from '../../support/harness';
import { bash, begin, change, finish, LINES } from '../../support/repository';
import { delegate, send } from '../../support/scripts';

const files = { 'a.txt': LINES, '.gitignore': '*.local\n', 'apps/web/keys.local': 'key\n', 'other.local': 'other\n' };
const kid = delegate('kid', { isolation: 'worktree' });

test('the set-up copies and installs, and what it made is not merged', async () => {
  const setup = 'cat apps/web/keys.local "$SWARM_SOURCE/other.local" > installed.txt';
  const world = await finish(
    byAgent({
      root: [kid],
      kid: [[bash('cat installed.txt; ls *.local'), ...change('apps/web/keys.local', 'key', 'KEY')]],
    }),
    { files, repository: true, config: { worktree: { copy: ['./apps/*/keys.local'], setup } } },
  );
  expect(world.results('kid')[0].text).toMatch(/^key\nother\nls: /);
  expect([world.exists('installed.txt'), world.read('apps/web/keys.local')]).toEqual([false, 'KEY\n']);
});

test('a set-up that fails fails the agent with its output, and a message tries again', async () => {
  const world = await begin(
    byAgent({
      root: [kid, 'Waiting.', () => (world.write({ ready: '' }), send('kid', 'Try again.'))],
      kid: [change('a.txt', 'two', 'TWO')],
    }),
    { files, config: { worktree: { setup: 'echo Looking; test -e ready' } } },
  );
  await world.run.settled();
  expect(world.server.turnsOf('root')[2].news).toMatch(/status="failed".*exited with 1\.\nLooking/s);
  expect([world.read('a.txt'), world.worktrees()]).toEqual([LINES.replace('two', 'TWO'), []]);
});

test('a slow set-up holds its budget but not its parent, and a stop leaves nothing behind', async () => {
  const world = await begin(byAgent({ root: [[kid, delegate('second')]] }), {
    files,
    repository: true,
    budget: 1,
    config: { worktree: { setup: 'touch started; sleep 300' } },
  });
  await world.until('root', 'waiting');
  expect(world.results('root')[1].text).toContain('Out of budget');
  await expect.poll(() => world.exists(`${world.agent('kid').workspace}/started`)).toBe(true);
  await world.run.send({ type: 'stop' });
  expect([world.worktrees(), world.git('worktree', 'list').split('\n').length]).toEqual([[], 1]);
});

test("an agent's file gives it a worktree, also when the user calls it", async () => {
  const agent = '---\nname: careful\ndescription: Works apart.\nisolation: worktree\n---\nBe careful.';
  const world = await finish(byAgent({ careful: [change('a.txt', 'two', 'TWO')] }), {
    files: { ...files, '~/.swarm/agents/careful.md': agent },
  });
  await world.run.send({ type: 'message', agent: 'a0', text: '@careful Change it.' });
  await world.run.settled();
  expect([world.agent('careful').isolated, world.read('a.txt')]).toEqual([true, LINES.replace('two', 'TWO')]);
});

test('a checkout that git made gets the same set-up', async () => {
  const config = { worktree: { copy: ['**/keys.local'], setup: 'cp apps/web/keys.local installed.txt' } };
  const world = await setUp(byAgent({}), { files, config });
  world.commitAll();
  mkdirSync(world.path('../copy'));
  const checkout = { cwd: world.path('../copy'), source: world.folder };
  expect(await copyFiles(world.host, checkout)).toEqual(['apps/web/keys.local']);
  await runSetUp(world.host, checkout);
  expect([world.read('../copy/installed.txt'), world.exists('../copy/other.local')]).toEqual(['key\n', false]);
});
