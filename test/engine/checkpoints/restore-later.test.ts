import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openRun } from '../../../src/engine/open-run';
import { folderStorage } from '../../../src/workspace/paths/storage';
import { byAgent } from '../../support/harness';
import { bash, finish } from '../../support/repository';

/** A finished run that made `first.txt`, and a way to run another whose task is its one command. */
async function firstRun() {
  const root = [({ task }) => bash(/Run: (.*)\./.exec(task)?.[1] ?? 'echo 1 > first.txt; echo 1 > app/a.txt')];
  const world = await finish(byAgent({ root }), { budget: 0, files: { 'app/a.txt': 'a' } });
  await world.run.close();
  async function runLater(command: string, folder = '.') {
    const host = { ...world.host, folder: world.path(folder) };
    const run = await openRun(host, { task: `Run: ${command}.`, budget: 0, mode: 'auto' });
    await run.settled();
    await run.close();
    return run.id;
  }
  return { ...world, runLater };
}

test.each(['.', 'app'])(
  "a later run's work in %s is taken back only when it is named and agreed to",
  async (folder) => {
    const { swarm, run, runLater, exists } = await firstRun();
    const later = await runLater('echo 2 > second', folder);
    const reader = await runLater('ls', folder);
    expect((await swarm('restore', run.id, '--dry-run')).stderr).toContain(`${later} (Run: echo 2 > second.)`);

    const refused = await swarm('restore', run.id);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(later) });
    expect(refused.stderr).not.toContain(reader);
    expect(['first.txt', `${folder}/second`].every(exists)).toBe(true);

    expect(await swarm('restore', run.id, '--yes')).toMatchObject({ code: 0 });
    expect(['first.txt', `${folder}/second`].some(exists)).toBe(false);
  },
);

test('runs are restored from the latest to the first without a question', async () => {
  const { swarm, run, runLater, exists } = await firstRun();
  const later = await runLater('echo 2 > first.txt');
  for (const id of [later, run.id]) expect(await swarm('restore', id)).toMatchObject({ code: 0, stderr: '' });
  expect(exists('first.txt')).toBe(false);
});

test('a read-only file stops a restore, and its undoing', async () => {
  const { swarm, path, read, exists } = await firstRun();
  const refusal = { code: 1, stderr: 'Nothing was changed: app/a.txt is read-only.\n' };
  chmodSync(path('app/a.txt'), 0o444);
  expect(await swarm('restore')).toMatchObject(refusal);
  expect([read('app/a.txt'), exists('first.txt')]).toEqual(['1\n', true]);

  chmodSync(path('app/a.txt'), 0o644);
  expect(await swarm('restore')).toMatchObject({ code: 0 });
  chmodSync(path('app/a.txt'), 0o444);
  expect(await swarm('restore', '--undo')).toMatchObject(refusal);
  expect([read('app/a.txt'), exists('first.txt')]).toEqual(['a', false]);
});

test('clearing many runs collects the store once, and keeps the checkpoint of one that stays', async () => {
  const { swarm, runLater, open, env, write, read, git, path } = await firstRun();
  await runLater('echo 2 > second');
  const { run: staying } = await open({ resume: await runLater('echo 3 > second') });
  write({ '~/.gitconfig': `[trace2]\nnormalTarget = ${path('~/trace')}\n` });
  expect((await swarm('clean', '--older-than', '0', '--yes')).stdout).toContain('Cleared 2 runs');
  expect(read('~/trace').match(/cmd_name gc /g)).toHaveLength(1);
  const refs = git('-C', `${folderStorage(env, path('.'))}/snapshots`, 'for-each-ref', '--format=%(refname)');
  expect(refs.split('\n')).toEqual([expect.stringContaining(staying.id)]);
  await staying.send({ type: 'restoreCheckpoint' });
  expect(read('second')).toBe('2\n');
});
