import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { toolsNamed } from '../../../src/definitions/rules/tool-spellings';
import { runPaths } from '../../../src/engine/journal/run-paths';
import { byAgent, call } from '../../support/harness';
import { finish, read } from '../../support/repository';

const files = { a: 'a\n', b: 'b\n' };
const input = '*** Begin Patch\n*** Update File: a\n*** Move to: c\n*** Delete File: b\n*** End Patch';
const work = [read('a'), read('b'), call('apply_patch', { input })];

test('what a patch did before a crash is recorded, and can be undone', async () => {
  const world = await finish(byAgent({ root: [work] }), { budget: 0, files });
  await world.run.close();
  const { journal } = runPaths(world.host, world.run.id);
  writeFileSync(journal, readFileSync(journal, 'utf8').replace(/^.*"file\.changed"[^]*/m, ''));
  world.write({ b: files.b });

  const { run } = await world.open({ resume: undefined });
  expect(run.receipt('a0').files.map((file) => file.path)).toEqual(['a', 'c']);
  await run.send({ type: 'undo', agent: 'a0' });
  expect([world.read('a'), world.read('b'), world.exists('c')]).toEqual(['a\n', 'b\n', false]);
});

test('what a patch moves and deletes in a worktree is merged, and can be undone', async () => {
  const root = [call('DelegateTask', { task: 'Go.', name: 'kid', isolation: 'worktree' })];
  const world = await finish(byAgent({ root, kid: [work] }), { files, repository: true });
  expect(['a', 'b', 'c'].map(world.exists)).toEqual([false, false, true]);
  await world.run.send({ type: 'undo', agent: world.agent('kid').id });
  expect(world.git('status', '--short')).toBe('');
});

test('agent files and rules know the tools behind these names', () => {
  expect(['MultiEdit', 'LS', 'list_dir', 'apply_patch'].map(toolsNamed)).toEqual([
    ['Edit'],
    ['Glob'],
    ['Glob'],
    ['Edit', 'Write'],
  ]);
});
