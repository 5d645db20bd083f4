import { expect, test } from 'vitest';
import { byAgent, setUp } from '../support/harness';

test.each([
  ['run Go --dry-run', '--dry-run'],
  ['run Go --run 1', '--run'],
  ['resume --undo', '--undo'],
  ['runs all', 'all'],
  ['agents build', 'build'],
  ['doctor models', 'models'],
  ['export --json', '--json'],
  ['delete one --run other', 'one run'],
  ['undo a1 --undo', '--undo'],
  ['backlog auto T-1', 'T-1'],
  ['backlog archive T-1', 'T-1'],
])('swarm %s is refused, and does nothing', async (line, named) => {
  const { swarm, modelFlags, server } = await setUp(byAgent({}));
  const ended = await swarm(...line.split(' '), ...modelFlags);
  expect(ended).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(named) });
  expect(server.turns).toEqual([]);
});
