import { expect, test } from 'vitest';
import { act, bash, cast, NO_SANDBOX } from '../../support/acting';

const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'src/c.txt': 'c\n' };
const ASKS = 'a stash entry that this run did not make';

/** A repository in which the user has stashed something. */
const setting = {
  files,
  config: NO_SANDBOX,
  before: ({ commitAll, write, git }) => (commitAll(), write({ 'a.txt': 'stashed\n' }), git('stash')),
};

test("no command takes the user's stash entry unasked", async () => {
  const lines = [
    'git stash pop',
    'git stash apply --index',
    "git stash drop 'stash@{0}'",
    'git stash clear',
    'git stash branch side',
    'cd src && git stash drop -q',
    'git -C src stash pop',
    'timeout 5 git stash drop',
    'sh -c "git stash; git stash pop"',
    'git stash; git stash drop stash@{1}',
    'git stash; git stash clear',
    'git reflog expire --expire=now --all',
    'git update-ref -d refs/stash',
  ];
  const world = await act([lines.map((line) => bash(line))], setting);
  expect(world.texts).toEqual(lines.map(() => expect.stringContaining(ASKS)));
  expect([world.read('a.txt'), world.git('show', 'stash:a.txt')]).toEqual(['a\n', 'stashed']);
});

test.each([NO_SANDBOX, {}])('an agent takes back what it stashed in an earlier call, and no more', async (config) => {
  const lines = [
    'echo mine > b.txt; git stash -q',
    'git stash pop; git stash pop',
    'git stash; git stash pop',
    'git stash pop -q',
    'git stash pop',
  ];
  const world = await act([lines.map((line) => bash(line))], { ...setting, config });
  const [ran, asked] = ['[Exit code 0.]', expect.stringContaining(ASKS)];
  expect(world.texts).toEqual([ran, asked, expect.stringContaining('left alone'), ran, asked]);
  expect([world.read('b.txt'), world.git('show', 'stash:a.txt')]).toEqual(['mine\n', 'stashed']);
});

test('a round trip in a repository below the folder does not pop the entry that was there', async () => {
  const lines = ['cd "my api" && git stash; git stash pop', 'git -C "my api" stash; git -C "my api" stash pop'];
  const world = await act([lines.map((line) => bash(line))], {
    files: { 'my api/a.txt': 'a\n', '~/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' },
    config: NO_SANDBOX,
    before({ git, write }) {
      for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) git('-C', 'my api', ...args);
      write({ 'my api/a.txt': 'stashed\n' });
      git('-C', 'my api', 'stash');
    },
  });
  expect(world.texts).toEqual(lines.map(() => expect.stringContaining('left alone')));
  expect(world.git('-C', 'my api', 'show', 'stash:a.txt')).toBe('stashed');
});

test('the user can allow it', async () => {
  const world = await cast({ root: [bash('git stash pop')] }, { ...setting, mode: 'auto' });
  expect(JSON.stringify(await world.answer({ kind: 'once' }))).toContain(ASKS);
  await world.run.settled();
  expect([world.read('a.txt'), world.git('stash', 'list')]).toEqual(['stashed\n', '']);
});
