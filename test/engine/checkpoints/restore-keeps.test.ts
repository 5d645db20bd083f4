import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { describeRun } from '../../../src/engine/history/history';
import { openRun } from '../../../src/engine/open-run';
import { byAgent, hang } from '../../support/harness';
import { bash, change, finish, write } from '../../support/repository';

const files = {
  '.gitignore': '/data/\n',
  'data/users.db': 'the only copy\n',
  'a.txt': 'a\n',
  '../outside.txt': 'out\n',
  'fetch.sh': 'mv ../outside.txt inside.txt',
};

test.each([
  ['mkdir var && mv data var/data', 'var/data/users.db'],
  ['mv data store && echo more >> store/users.db', 'store/users.db'],
  ['cp data/users.db copy.db && rm data/users.db', 'copy.db'],
  ['tar czf backup.tgz data && rm -r data', 'backup.tgz'],
  ['mkdir var; cp -r data var/store; echo more >> var/store/users.db; rm -r data', 'var/store/users.db'],
  ['mv data/users.db db2.txt; sed -i s/only/ONLY!/ db2.txt', 'db2.txt'],
  ['cat data/* data/* > all.csv; rm -r data', 'all.csv'],
  ['sed s/only/ONLY!/ data/users.db > all.csv; : > data/users.db', 'all.csv'],
  ['sh fetch.sh', 'inside.txt'],
])('after `%s`, a restore keeps the only copy and takes back the rest', async (command, copy) => {
  const replies = [bash(`${command}; mv a.txt moved.txt`), write('written.txt', 'the same size\n')];
  const world = await finish(byAgent({ root: replies }), { budget: 0, files, repository: true });
  const content = world.read(copy);
  expect((await world.run.checkpoint()).kept).toEqual([world.path(copy)]);
  await world.run.send({ type: 'restoreCheckpoint' });
  expect([world.read(copy), world.read('a.txt')]).toEqual([content, 'a\n']);
  expect(['moved.txt', 'written.txt'].filter(world.exists)).toEqual([]);

  world.write({ [copy]: 'used since\n' });
  await world.run.send({ type: 'undoRestore' });
  expect([copy, 'moved.txt'].map(world.read)).toEqual(['used since\n', 'a\n']);
});

test('an ignored file that was moved over a tracked one and changed is kept too, and named', async () => {
  const root = [bash('mv data/users.db a.txt; echo x >> a.txt'), change('a.txt', 'x', 'z')];
  const world = await finish(byAgent({ root }), { budget: 0, files });
  await expect(world.run.send({ type: 'restoreCheckpoint' })).rejects.toThrow(/only copy.*a\.txt.*data\/users\.db/);
  expect(world.read('a.txt')).toBe('the only copy\nz\n');
});

test('a run that removed only what can be made again is restored whole', async () => {
  const world = await finish(byAgent({ root: [bash('rm -r node_modules dist; echo x >> a.txt; echo n > made.txt')] }), {
    budget: 0,
    files: { ...files, '.gitignore': 'data\ndist\n', 'dist/app.js': 'built\n', 'node_modules/x/x.js': 'x\n' },
  });
  await world.run.send({ type: 'restoreCheckpoint' });
  expect([world.read('a.txt'), world.exists('made.txt')]).toEqual(['a\n', false]);
});

test.each(['.', 'app'])('an old run is not restored while another is going in %s', async (folder) => {
  const root = [({ task }) => write(task.includes('Second') ? 'second.txt' : 'first.txt', 'work')];
  const last = ({ task }) => (task.includes('Second') ? hang : () => 'Done.');
  const world = await finish(byAgent({ root: [...root, (turn) => last(turn)(turn)] }), {
    budget: 0,
    files: { 'app/a.txt': 'a' },
  });
  const other = await openRun(
    { ...world.host, folder: world.path(folder) },
    { task: 'Second.', budget: 0, mode: 'auto' },
  );
  try {
    await expect.poll(() => world.exists(path.join(folder, 'second.txt'))).toBe(true);
    await expect(world.run.send({ type: 'restoreCheckpoint' })).rejects.toThrow(`run ${other.id} is still going`);
    expect(['first.txt', path.join(folder, 'second.txt')].every(world.exists)).toBe(true);
    await other.send({ type: 'stop' });
    await expect
      .poll(() => describeRun({ ...world.host, folder: world.path(folder) }, other.id).status)
      .toBe('stopped');
    await world.run.send({ type: 'restoreCheckpoint' });
    expect(readdirSync(world.folder)).toEqual(['app']);
  } finally {
    await other.close();
  }
});
