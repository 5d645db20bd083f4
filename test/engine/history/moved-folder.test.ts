import { renameSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { openRun } from '../../../src/engine/open-run';
import { byAgent } from '../../support/harness';
import { bash, begin, write } from '../../support/repository';
import { delegate, gate } from '../../support/scripts';

test.each([
  ['a merge', 'worktree', bash('echo k > k.txt'), 'Done.'],
  ['a write', undefined, bash('echo j > j.txt'), write('k.txt', 'k\n')],
])(
  '%s waits when the folder is renamed under the run, and lands in the new place',
  async (_, isolation, first, next) => {
    const held = gate(next);
    const script = byAgent({ root: [delegate('kid', { isolation })], kid: [first, held.reply] });
    const world = await begin(script, { repository: true });
    await expect.poll(() => world.server.turnsOf('kid').length).toBe(2);
    const folder = `${world.folder} 2`;
    renameSync(world.folder, folder);
    held.open();
    await expect
      .poll(() => world.events.filter(({ type, agent }) => type === 'agent.replied' && agent === 'a1').length)
      .toBe(2);
    await world.run.settled();
    expect(world.run.state.summary.pause?.message).toContain('resume this run in its new place');
    await world.run.close();

    const run = await openRun({ ...world.host, folder }, { resume: undefined });
    onTestFinished(() => run.close());
    await run.send({ type: 'continue' });
    await run.settled();
    expect([world.read(`${folder}/k.txt`), world.exists('.')]).toEqual(['k\n', false]);
  },
);
