import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { act, bash } from '../support/acting';

const setting = {
  files: { 'src/a.txt': 'old\n', b: 'other\n' },
  before: (world) => chmodSync(world.path('src/a.txt'), 0o444),
};

test('a shell line that names a read-only file does not change it', async () => {
  const lines = [
    'sed -i s/old/new/ src/a.txt',
    'sed -i s/old/new/ src/*.txt',
    'cd src; perl -pi -e s/old/new/ a.txt',
    'mv b src/a.txt',
    'cp -f b src/a.txt',
    'mv src/a.txt c',
    'rm -f src/a.txt',
    'echo new >> src/a.txt',
    'chmod +w src/a.txt && echo new > src/a.txt',
  ];
  const world = await act([lines.map((line) => bash(line))], setting);
  expect(world.texts).toEqual(lines.map(() => expect.stringContaining('src/a.txt is read-only')));
  expect(world.read('src/a.txt')).toBe('old\n');
});

test('a read-only file can be copied and given another mode, and a scratch copy of it removed', async () => {
  const lines = ['cp -p src/a.txt $TMPDIR/a', 'rm -f $TMPDIR/a', 'chmod 400 src/a.txt'];
  const { results } = await act([lines.map((line) => bash(line))], setting);
  expect(results.map(({ command }) => command?.exitCode)).toEqual([0, 0, 0]);
});
