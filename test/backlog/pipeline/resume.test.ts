import { watch } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { bash, submit, type StageTurn } from '../support/team';
import { backlogWorld, TRACKERS } from '../support/world';

const SEED = 6;

/** Its answers follow from the checkout and the task alone, so a stage that runs again ends the same. */
function play({ role, step, results }: StageTurn) {
  const tickets = [
    { title: 'Build', role: 'implementation' },
    { title: 'Ship', role: 'gate', blocked_by: ['Build'] },
    { title: 'Stuck', role: 'product', blocked_by: ['Build'] },
  ];
  if (role === 'planning') return submit('pass', 'Three tickets.', { tickets });
  if (role === 'product') return submit('blocked', 'No key.');
  if (role === 'fix') return [bash('echo fixed > build.txt'), submit('pass', 'Fixed.')];
  if (role !== 'qa') return undefined;
  if (step === 0) return bash('cat build.txt');
  return results[0].includes('fixed') ? submit('pass', 'Good.') : submit('fail', 'Bad.', { findings: ['Not fixed.'] });
}

test.each(TRACKERS)(
  'killed again and again on %s, it doubles no comment, ticket or merge',
  { timeout: 600_000 },
  async (kind) => {
    const world = await backlogWorld(play, { kind, backlog: { parallel: 1 } });
    await world.add('Plan it', 'role:planning');
    // Each life ends just after a write has taken effect, before the orchestrator can act on that.
    const lives = fc.sample(fc.integer({ min: 3, max: 9 }), { seed: SEED + TRACKERS.indexOf(kind), numRuns: 40 });
    let onWrite = () => false;
    if (world.service) world.service.after = ({ writes }) => writes && onWrite();
    else {
      const watcher = watch(world.path('.swarm/backlog'), (_, name) => name.endsWith('.md') && onWrite());
      onTestFinished(() => watcher.close());
    }

    let kills = 0;
    for (let left of lives) {
      const { child, result } = world.start('backlog', 'auto');
      // Taking the lease over from the dead holder is two writes more.
      if (world.service) left += 2;
      onWrite = () => --left === 0 && child.kill('SIGKILL');
      const { code, stderr } = await result;
      if (code === null) kills++;
      else {
        expect(code, stderr).toBe(0);
        break;
      }
    }

    expect(kills).toBeGreaterThanOrEqual(3);
    const { tickets } = await world.tracker.list();
    const stories = await Promise.all(
      tickets.map(async ({ id, title }) => `${title.replace(/ of \S+:/, ' of')}, ${await world.story(id)}`),
    );
    expect(stories.sort()).toEqual([
      'Build, done: implementation pass',
      'Fix 1 of Build, done: fix pass',
      'Plan it, done: planning pass',
      'QA of Build, done: qa fail, qa pass',
      'Review of Build, done: review pass',
      'Ship, done: merged',
      'Stuck, blocked: product blocked',
    ]);
    expect(world.shared('rev-list', '--count', '--first-parent', 'main..develop')).toBe('1');
    expect(world.shared('show', 'develop:build.txt')).toBe('fixed');
    expect(world.read('.swarm/digest.md').match(/Delivered/g)).toHaveLength(1);
    if (kind === 'github') expect(world.service.pulls).toHaveLength(1);
    expect(world.git('worktree', 'list').split('\n')).toHaveLength(1);
  },
);

test('a merge that was made but not recorded is found, squashed or not', async () => {
  const world = await backlogWorld(undefined, { kind: 'github', backlog: { merge_method: 'squash' } });
  const id = await world.add('One');
  const { child, result } = world.start('backlog', 'auto');
  world.service.after = ({ method }) => method === 'PUT' && child.kill('SIGKILL');
  expect((await result).code).toBeNull();
  expect(await world.story(id)).toMatch(/^doing: .*review pass$/);

  await world.night();
  expect(await world.story(id)).toMatch(/^done: .*review pass, merged$/);
  expect(world.shared('rev-list', '--count', 'main..develop')).toBe('1');
});
