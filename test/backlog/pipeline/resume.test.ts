import { watch } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { nightCutOff } from '../support/cut-off';
import { bash, submit, write, type StageTurn } from '../support/team';
import { backlogWorld, pipelineWorld, TRACKERS, type Kind } from '../support/world';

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

/** The same answers for a scripted runner, which has no tools. */
function reports(turn: StageTurn) {
  if (turn.role === 'fix') return [write('build.txt', 'fixed'), submit('pass', 'Fixed.')];
  return play(turn.role === 'qa' ? { ...turn, step: 1, results: [turn.show('build.txt')] } : turn);
}

const lengthsOfLives = (kind: Kind) =>
  fc.sample(fc.integer({ min: 3, max: 9 }), { seed: SEED + TRACKERS.indexOf(kind), numRuns: 40 });

async function expectNothingDoubled(world, kills: number) {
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
  if (world.service?.pulls) expect(world.service.pulls).toHaveLength(1);
  expect(world.git('worktree', 'list').split('\n')).toHaveLength(1);
}

// Each life ends just after a write has taken effect, before the orchestrator can act on that.
test('killed again and again, the command doubles no comment, ticket or merge', { timeout: 600_000 }, async () => {
  const world = await backlogWorld(play, { backlog: { parallel: 1 } });
  await world.add('Plan it', 'role:planning');
  let onWrite = () => false;
  const watcher = watch(world.path('.swarm/backlog'), (_, name) => name.endsWith('.md') && onWrite());
  onTestFinished(() => watcher.close());

  let kills = 0;
  for (let left of lengthsOfLives('markdown')) {
    const { child, result } = world.start('backlog', 'auto');
    onWrite = () => --left === 0 && child.kill('SIGKILL');
    const { code, stderr } = await result;
    if (code !== null) {
      expect(code, stderr).toBe(0);
      break;
    }
    kills++;
  }
  await expectNothingDoubled(world, kills);
});

test.each(['linear', 'github'] as const)(
  'cut off from %s again and again, it doubles nothing either',
  { timeout: 300_000 },
  async (kind) => {
    const world = await pipelineWorld(reports, { kind, backlog: { parallel: 1 } });
    await world.add('Plan it', 'role:planning');
    let kills = 0;
    for (const length of lengthsOfLives(kind)) {
      // Taking the lease over from the dead holder is two writes more.
      let left = length + 2;
      if (!(await nightCutOff(world, [world.service], ({ writes }) => writes && --left === 0))) break;
      kills++;
    }
    await expectNothingDoubled(world, kills);
  },
);

test('a merge that was made but not recorded is found, squashed or not', async () => {
  const world = await pipelineWorld(undefined, { kind: 'github', backlog: { merge_method: 'squash' } });
  const id = await world.add('One');
  expect(await nightCutOff(world, [world.service], ({ method }) => method === 'PUT')).toBe(true);
  expect(await world.story(id)).toMatch(/^doing: .*review pass$/);

  await world.autopilot();
  expect(await world.story(id)).toMatch(/^done: .*review pass, merged$/);
  expect(world.shared('rev-list', '--count', 'main..develop')).toBe('1');
});
