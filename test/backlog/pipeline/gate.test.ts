import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { backlogWorld, CLEAN, pipelineWorld } from '../support/world';

test('when develop moves during the check, the new merged tree is checked', async () => {
  let checks = 0;
  const world = await pipelineWorld(({ role }) => {
    // The first check is the one before the night starts.
    if (role === 'check' && ++checks === 2)
      world.git('branch', '-f', 'develop', world.git('commit-tree', 'develop^{tree}', '-p', 'develop', '-m', 'Mine'));
    return undefined;
  });
  await world.add('One');
  await world.autopilot();
  expect(checks).toBe(3);
  expect(world.git('log', '--first-parent', '--format=%s', 'develop')).toBe('Merge T-1: One\nMine\nStart');
});

test("a merge that GitHub refuses blocks the ticket with GitHub's reason", async () => {
  const world = await pipelineWorld(undefined, { kind: 'github' });
  world.service.before = ({ method }) =>
    method === 'PUT' ? { status: 405, body: { message: 'One approving review is required.' } } : undefined;
  const id = await world.add('One');
  await world.autopilot();
  expect(await world.story(id)).toBe(`blocked: ${CLEAN}, blocked`);
  expect(await world.lastComment(id)).toContain('One approving review is required.');
  expect(world.merged()).toEqual(['README.md']);
});

test('a folder inside a larger repository is built and checked in its own place', async () => {
  const world = await backlogWorld(undefined, { backlog: { check: 'test -f README.md' } });
  renameSync(world.path('.git'), world.path('../.git'));
  world.git('add', '-A', '--', '.', '../README.md');
  world.git('commit', '-m', 'Move into a folder');
  world.git('branch', '-f', 'develop');
  await world.add('One');
  await world.autopilot();
  expect(world.git('ls-tree', '-r', '--name-only', '--full-tree', 'develop')).toBe(
    'project/README.md\nproject/one.txt',
  );
});

test('a ticket that a person blocks during the check is not merged', async () => {
  let checks = 0;
  const world = await pipelineWorld(async ({ role }) => {
    if (role === 'check' && ++checks === 2) await world.tracker.setState(id, 'blocked');
    return undefined;
  });
  const id = await world.add('One');
  await world.autopilot();
  expect(await world.story(id)).toBe(`blocked: ${CLEAN}`);
  expect(world.merged()).toEqual(['README.md']);
});
