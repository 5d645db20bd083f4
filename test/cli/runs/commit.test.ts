import { chmodSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { startGitHub } from '../../backlog/support/github-server';
import { byAgent } from '../../support/harness';
import { finish, write } from '../../support/repository';

test('swarm commit commits, and a second step makes a branch and one pull request', async () => {
  const world = await finish(byAgent({ root: [write('new.txt'), 'Added the new page.'] }), {
    agent: 'build',
    repository: true,
  });
  const { git, swarm, env } = world;
  await world.run.close();
  const bare = path.join(world.root, 'remote.git');
  git('clone', '-q', '--bare', '.', bare);
  const github = await startGitHub({ path: bare, env });
  git('remote', 'add', 'origin', `${github.url}/acme/app.git`);
  git('config', `url.${bare}.insteadOf`, `${github.url}/acme/app.git`);
  git('fetch', 'origin');
  world.write({ 'mine.txt': 'm' });
  env.GITHUB_API_URL = github.url;

  expect(await swarm('commit', '--branch', 'no good')).toMatchObject({ code: 2 });
  expect((await swarm('commit', '--dry-run')).stdout).toBe('Added the new page\n\nWould commit:\n  new.txt\n');
  expect(await swarm('commit', '-m', 'Add a page')).toMatchObject({ code: 0, stderr: expect.stringContaining('--pr') });
  expect((await swarm('commit', '--pr')).stdout).toContain('/acme/app/compare/main...swarm%2Fadd-a-page');
  env.GITHUB_TOKEN = 'swarm-token';
  expect(await swarm('commit', '--pr')).toMatchObject({ code: 0, stderr: '' });

  expect(github.pulls).toMatchObject([{ branch: 'swarm/add-a-page' }]);
  expect(git('status', '--short', '--branch')).toBe('## swarm/add-a-page...origin/swarm/add-a-page\n?? mine.txt');
  expect([git('log', '--format=%s'), git('log', '--format=%s', 'main')]).toEqual(['Add a page\nStart', 'Start']);
});

test.skipIf(process.platform === 'win32')('a commit that is killed in a hook can be made again', async () => {
  const world = await finish(byAgent({ root: [write('new.txt')] }), { agent: 'build', repository: true });
  await world.run.close();
  const hook = '.git/hooks/commit-msg';
  const waitForKill = 'touch .git/waiting; until [ -e .git/killed ]; do sleep 0.05; done; exit 1';
  world.write({ [hook]: `#!/bin/sh\n[ -e .git/killed ] || { ${waitForKill}; }\n`, 'mine.txt': 'm' });
  chmodSync(world.path(hook), 0o755);
  world.git('add', 'mine.txt');

  const { child, result } = world.start('commit');
  await expect.poll(() => world.exists('.git/waiting')).toBe(true);
  child.kill('SIGKILL');
  await result;
  world.write({ '.git/killed': '' });

  expect(await world.swarm('commit', '-m', 'Again')).toMatchObject({ code: 0 });
  expect([world.git('log', '--format=%s'), world.git('status', '--short')]).toEqual(['Again\nStart', 'A  mine.txt']);
});
