import { beforeEach, expect, test } from 'vitest';
import { act, bash } from '../../support/acting';
import { needSandbox } from './support';

beforeEach(needSandbox);

const files = { 'a.txt': 'a\n', '.vscode/tasks.json': '{}\n', '~/.config/git/ignore': '*.mine\n' };
const changes = { 'a.txt': 'edited\n', 'new/b.txt': 'b\n', '.claude/notes.md': 'notes\n', 'c.mine': 'c\n' };

test('a stash with untracked files comes back whole', async () => {
  const line = 'git stash -q -u && cat a.txt c.mine && test ! -e new && git stash pop -q';
  const world = await act([bash(line)], { files, before: ({ commitAll, write }) => (commitAll(), write(changes)) });
  expect(world.texts).toEqual(['a\nc\n[Exit code 0.]']);
  expect(Object.keys(changes).map(world.read)).toEqual(Object.values(changes));
  expect(world.git('stash', 'list')).toBe('');
});

test.each([
  ['git stash -u; git stash pop', { '.vscode/tasks.json': '[]\n' }, '.vscode/tasks.json'],
  ['git stash --all; git stash pop', {}, 'cannot stash ignored files'],
])('`%s` changes nothing where git could not finish it', async (line, more, reason) => {
  const all = { ...changes, ...more };
  const world = await act([bash(line)], { files, before: ({ commitAll, write }) => (commitAll(), write(all)) });
  expect(world.texts[0]).toContain(reason);
  expect(Object.keys(all).map(world.read)).toEqual(Object.values(all));
  expect(world.git('stash', 'list')).toBe('');
});
