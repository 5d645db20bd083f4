import { expect, test } from 'vitest';
import { byAgent } from '../../support/harness';
import { bash, finish, LINES } from '../../support/repository';
import { delegate } from '../../support/scripts';

const kid = delegate('kid', { isolation: 'worktree' });

test("a worktree's commits hold no decrypted file, and git puts no encrypted one in its place", async () => {
  const line = 'git log -p; git reset -q --hard; git clean -fdq; echo more >> a.secret; echo more >> new.secret';
  const world = await finish(byAgent({ root: [kid], kid: [bash(line)] }), {
    files: { 'a.txt': LINES },
    repository: true,
    prepare({ git, write }) {
      for (const key of ['clean', 'smudge']) git('config', `filter.crypt.${key}`, 'tr a-z n-za-m');
      write({ '.gitattributes': '*.secret filter=crypt\n', 'a.secret': 'password\n' });
      git('add', '-A');
      git('commit', '-m', 'Encrypt');
      write({ 'new.secret': 'password\n', 'a.txt': 'uncommitted\n' });
    },
  });
  expect(world.results('kid')[0].text).toContain('+uncommitted');
  expect(world.results('kid')[0].text).not.toContain('password');
  expect([world.read('a.secret'), world.read('new.secret')]).toEqual(['password\nmore\n', 'password\nmore\n']);
});

test('work in a submodule and beside a sparse checkout is merged, and git discards none of it', async () => {
  const line = 'git reset -q --hard main; git clean -ffdq; echo two >> app/dep/v.txt; mkdir new; echo 1 > new/c.txt';
  const world = await finish(byAgent({ root: [kid], kid: [bash(line)] }), {
    files: { 'app/a.txt': LINES, 'other/b.txt': LINES, '../dep/v.txt': 'one\n' },
    repository: true,
    prepare({ git, write, path }) {
      for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) git('-C', '../dep', ...args);
      git('-c', 'protocol.file.allow=always', 'submodule', 'add', path('../dep'), 'app/dep');
      git('commit', '-m', 'Add a submodule');
      git('sparse-checkout', 'set', 'app');
      write({ 'app/dep/v.txt': 'one\nuncommitted\n' });
    },
  });
  expect([world.read('app/dep/v.txt'), world.read('new/c.txt')]).toEqual(['one\nuncommitted\ntwo\n', '1\n']);
  expect(world.git('status', '--porcelain', '--', 'other')).toBe('');
});

test("of a file that the set-up changed too, only the agent's part is merged", async () => {
  const world = await finish(byAgent({ root: [kid], kid: [bash('echo mine >> a.txt')] }), {
    files: { 'a.txt': LINES },
    config: { worktree: { setup: 'echo set-up >> a.txt' } },
  });
  expect(world.read('a.txt')).toBe(`${LINES}mine\n`);
});
