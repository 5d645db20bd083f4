import { expect, test } from 'vitest';
import { bash, submit } from '../support/team';
import { backlogWorld } from '../support/world';

test('a failure stands, whichever side of it the same reply has a pass', async () => {
  const both = [submit('fail', 'Broken.'), submit('pass', 'Fine.')];
  const world = await backlogWorld(({ title }) => (title === 'First' ? both : both.toReversed()));
  const ids = [await world.add('First', 'role:qa'), await world.add('Last', 'role:qa')];
  await world.autopilot();
  expect(await Promise.all(ids.map(world.story))).toEqual(['blocked: qa fail', 'blocked: qa fail']);
});

test('nothing is built on work that no gate has merged', async () => {
  const world = await backlogWorld();
  const first = await world.add('First', 'role:implementation');
  const second = await world.add(
    'Second',
    'role:implementation',
    await world.add('Design', 'role:architecture', first),
  );
  await world.autopilot();
  expect(await world.lastComment(first)).toContain('No role:gate ticket follows');
  expect(await world.lastComment(second)).toContain(`swarm/${first} is not merged into develop`);

  world.git('branch', '-f', 'develop', `swarm/${first}`);
  await world.run(second);
  expect(world.git('ls-tree', '--name-only', `swarm/${second}`)).toBe('README.md\nfirst.txt\nsecond.txt');
});

test('the files of a folder that a generator made a repository are committed', async () => {
  const generate = bash('git init -q app && echo 1 > app/main.js');
  const world = await backlogWorld(() => [generate, submit('pass', 'Generated.')]);
  const id = await world.add('One', 'role:implementation');
  await world.run(id);
  expect(world.git('show', `swarm/${id}:app/main.js`)).toBe('1');
});

test("--max-cost holds all of a ticket's stages together", async () => {
  const costly = { calls: [submit('pass', 'Done.')], tokens: { input: 900_000, output: 0 } };
  const models = { 'custom/scripted': { price: { input: 1, output: 1 }, context_window: 9_000_000 } };
  const world = await backlogWorld(() => costly, { config: { models } });
  const id = await world.add('One');
  const ended = await world.swarm('backlog', 'run', id, '--max-cost', '1');
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining('$1 is reached') });
  expect(await world.story(id)).toBe('doing: product pass, architecture pass');
});
