import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openRun } from '../../../src/engine/open-run';
import { NO_SANDBOX } from '../../support/acting';
import { byAgent, hang, setUp, textOf } from '../../support/harness';
import { bash, change, LINES, write } from '../../support/repository';
import { delegate, gate } from '../../support/scripts';

const files = { 'app/a.txt': LINES };
const saying = (text: string) => expect.stringMatching(text);

/** A script for each run, by its task. */
function byTask(scripts) {
  return (turn) => {
    const opening = turn.body.messages.map(textOf).join();
    return scripts[Object.keys(scripts).find((task) => opening.includes(task))](turn);
  };
}

async function twoRuns(first, second) {
  const world = await setUp(byTask({ 'Task A': byAgent(first), 'Task B': byAgent(second) }), {
    files,
    attended: false,
    config: NO_SANDBOX,
  });
  const errors = ({ results }) => results('root').flatMap(({ isError, text }) => (isError ? text : []));
  return { ...world, errors, begin: (task: string) => world.open({ task, mode: 'auto', budget: 0 }) };
}

test('a file that a run in another process holds is refused until that process dies', async () => {
  const attempts = [...change('app/a.txt', 'six', 'SIX'), bash('rm -r app'), bash('git checkout -- .')];
  const world = await twoRuns(
    { root: [change('app/a.txt', 'two', 'TWO'), hang] },
    { root: [attempts, 'Refused.', change('app/a.txt', 'six', 'SIX')] },
  );
  world.commitAll();
  const { child, result } = world.start('run', 'Task A', '--mode', 'auto', '--budget', '0', ...world.modelFlags);
  const second = await expect
    .poll(() => world.server.turns.length)
    .toBe(2)
    .then(() => world.begin('Task B'))
    .then((opened) => opened.run.settled().then(() => opened))
    .finally(() => child.kill('SIGKILL'));
  const held = saying('app/a.txt is held by .* of another run');
  expect(world.errors(second)).toEqual([held, held, saying('Other agents are writing')]);

  await result;
  await second.run.send({ type: 'message', agent: 'a0', text: 'Try again.' });
  await second.run.settled();
  expect(world.read('app/a.txt')).toBe(LINES.replace('two', 'TWO').replace('six', 'SIX'));
  expect(readdirSync(world.path('~/.swarm/claims'))).toEqual([]);
});

test('globs that one run gave bind another, also one in a subfolder, until their owner ends', async () => {
  const working = gate('Done.');
  const world = await twoRuns(
    { root: [delegate('owner', { files: ['app/*.txt'] }), 'Waiting.', hang], owner: [working.reply] },
    { root: [[write('b.txt', 'b'), write('b.md', 'b')], 'Refused.', write('b.txt', 'b')] },
  );
  const first = await world.open({ task: 'Task A', mode: 'auto' });
  await first.until('root', 'waiting');
  const below = await openRun(
    { ...world.host, folder: world.path('app') },
    { task: 'Task B', mode: 'auto', budget: 0 },
  );
  try {
    await below.settled();
    expect([world.exists('app/b.txt'), world.exists('app/b.md')]).toEqual([false, true]);
    working.open();
    await first.until('owner', 'done');
    await below.send({ type: 'message', agent: 'a0', text: 'Try again.' });
    await below.settled();
    expect(world.exists('app/b.txt')).toBe(true);
  } finally {
    await below.close();
  }
});

test("a run gives its children no files that are another run's", async () => {
  const world = await twoRuns(
    {
      root: [[delegate('owner', { files: ['web'] }), delegate('holder')]],
      owner: [hang],
      holder: [change('app/a.txt', 'two', 'TWO'), hang],
    },
    {
      root: [[delegate('one', { files: ['web/*.ts'] }), delegate('two', { files: ['app'] })]],
    },
  );
  await world.open({ task: 'Task A', mode: 'auto' });
  await expect.poll(() => world.read('app/a.txt')).toContain('TWO');
  const second = await world.open({ task: 'Task B', mode: 'auto' });
  await second.run.settled();
  expect(world.errors(second)).toEqual([saying('web, given to owner'), saying('app/a.txt, held by holder')]);
});

test('a closed run holds nothing, and holds its files again once it is reopened', async () => {
  const world = await twoRuns(
    { root: [change('app/a.txt', 'two', 'TWO'), hang] },
    { root: [change('app/a.txt', 'seven', 'seven!')] },
  );
  const attempt = async () => {
    const other = await world.begin('Task B');
    await other.run.settled();
    return world.errors(other);
  };
  const { run } = await world.begin('Task A');
  await expect.poll(() => world.server.turns.length).toBe(2);
  await run.close();
  expect(await attempt()).toEqual([]);
  await world.open({ resume: run.id });
  expect(await attempt()).toEqual([saying('is held by')]);
});

test('processes that share nothing but the folder lose no edit that they report', async () => {
  const names = ['north', 'south', 'west'];
  const reported: string[] = [];
  const script =
    (name) =>
    ({ step, results }) => {
      if (results.at(-1)?.startsWith('Changed')) reported.push(`${name}.${step - 1}`);
      return step < 40 ? change('list', 'END', `${name}.${step}\nEND`) : 'Done.';
    };
  const world = await setUp(byTask(Object.fromEntries(names.map((name) => [`Task ${name}`, script(name)]))), {
    files: { list: 'END' },
  });
  const runs = names.map((name) => {
    world.env.SWARM_HOME = world.path(`~/${name}`);
    return world.swarm('run', `Task ${name}`, '--mode', 'auto', '--budget', '0', ...world.modelFlags);
  });
  await Promise.all(runs);
  expect(reported.length).toBeGreaterThan(20);
  expect(world.read('list').split('\n').slice(0, -1).toSorted()).toEqual(reported.toSorted());
  expect(readdirSync(world.folder)).toEqual(['list']);
});
