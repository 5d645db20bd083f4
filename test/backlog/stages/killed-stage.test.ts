import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { recordsOf } from '../../../src/backlog/tickets/records';
import { folderStorage } from '../../../src/workspace/paths/storage';
import { bash, submit, write } from '../support/team';
import { backlogWorld } from '../support/world';

const models = { 'custom/scripted': { price: { input: 1, output: 1 }, context_window: 9_000_000 } };
const forADollar = (...calls: ReturnType<typeof bash>[]) => ({ calls, tokens: { input: 1_000_000, output: 0 } });

/** A chain that is killed at the second request of one stage, after a first that cost $1. */
async function killedIn(stage: string) {
  let kill: (() => void) | undefined;
  const world = await backlogWorld(
    ({ role, step }) => {
      if (role !== stage) return undefined;
      if (kill && step === 0) return forADollar(stage === 'qa' ? bash('true') : write('lib/half.ts', 'half\n'));
      if (kill) return (kill(), new Promise(() => undefined));
      return forADollar(...(stage === 'qa' ? [] : [write('rest.txt', 'rest\n')]), submit('pass', 'Done.'));
    },
    { files: { '.gitignore': 'lib/\n' }, config: { models } },
  );
  const id = await world.add('One', 'role:implementation');
  const qa = await world.add('Try', 'role:qa', id);
  const { child, result } = world.start('backlog', 'auto');
  kill = () => child.kill('SIGKILL');
  expect((await result).code).toBeNull();
  kill = undefined;
  return {
    ...world,
    id,
    qa,
    starts: () => world.stages().filter(({ role }) => role === stage).length,
    filesOn: (branch: string) => world.git('diff', '--name-only', 'main', branch).split('\n'),
    costs: async (which: string) =>
      recordsOf(await world.tracker.get(which)).flatMap(({ kind, cost }) => (cost ? `${kind} ${cost}` : [])),
    edit(which: string) {
      const file = `.swarm/backlog/${which}.md`;
      world.write({ [file]: world.read(file).replace('The body', 'The new body') });
    },
    hasCheckout: () => world.git('worktree', 'list').includes('\n'),
  };
}

test('a killed build is resumed, and the night counts only what is new', async () => {
  const world = await killedIn('implementation');
  const spent = await world.during({ autopilot: world.limits() }, async (backlog) => {
    await backlog.runAutopilot();
    return backlog['session'].spending.spent.cost;
  });
  expect(world.starts()).toBe(1);
  expect(world.filesOn(`swarm/${world.id}`)).toEqual(['lib/half.ts', 'rest.txt']);
  expect([Math.round(spent), await world.costs(world.id), world.hasCheckout()]).toEqual([1, ['result 2'], false]);
});

test('after an edit of the ticket, a new run goes on from the committed work', async () => {
  const world = await killedIn('implementation');
  world.edit(world.id);
  await world.run(world.id);
  expect(world.starts()).toBe(2);
  expect(world.filesOn(`swarm/${world.id}`)).toEqual(['lib/half.ts', 'rest.txt']);
  expect([await world.costs(world.id), world.hasCheckout()]).toEqual([['stopped 1', 'result 1'], false]);
});

test('the work on a ticket that was closed meanwhile is committed, and its checkout goes', async () => {
  const world = await killedIn('implementation');
  for (const id of [world.id, world.qa]) await world.tracker.setState(id, 'done');
  await world.autopilot();
  expect([world.filesOn(`swarm/${world.id}`), world.hasCheckout()]).toEqual([['lib/half.ts'], false]);
});

test("a new ticket with a deleted one's ID and text inherits nothing", async () => {
  const world = await killedIn('implementation');
  for (const id of [world.id, world.qa]) rmSync(world.path(`.swarm/backlog/${id}.md`));
  world.write({
    [`.swarm/backlog/${world.id}.md`]: '---\ntitle: One\nlabels: [role:implementation]\n---\n\nThe body of One.\n',
  });
  await world.autopilot();
  expect([world.filesOn(`swarm/${world.id}`), await world.costs(world.id)]).toEqual([['rest.txt'], ['result 1']]);
  expect(world.filesOn(world.git('branch', '--list', '*-abandoned-*'))).toEqual(['lib/half.ts']);
});

test.each([
  ['is resumed on the same commit', false, 1],
  ['starts over on another commit', true, 2],
])('a killed QA stage %s', async (_, moves, starts) => {
  const world = await killedIn('qa');
  const branch = `swarm/${world.id}`;
  if (moves)
    world.git('branch', '-f', branch, world.git('commit-tree', '-p', branch, '-m', 'More', `${branch}^{tree}`));
  await world.autopilot();
  expect([world.starts(), await world.story(world.qa), world.hasCheckout()]).toEqual([starts, 'done: qa pass', false]);
});

test("a kill between the end of a stage and its record does not lose the run's cost", async () => {
  const world = await backlogWorld(() => forADollar(submit('pass', 'Done.')), { kind: 'linear', config: { models } });
  const id = await world.add('One', 'role:product');
  const { child, result } = world.start('backlog', 'auto');
  world.service.before = ({ body }) =>
    /STAGE_RESULT/.test(body.variables.input?.body) ? (child.kill('SIGKILL'), { status: 503 }) : undefined;
  expect((await result).code).toBeNull();
  expect(world.git('worktree', 'list')).not.toContain('\n');

  world.service.before = undefined;
  await world.autopilot();
  const records = recordsOf(await world.tracker.get(id));
  expect(records.map(({ kind, cost }) => `${kind} ${cost}`)).toEqual(['stopped 1', 'result 1']);
  expect(readdirSync(path.join(folderStorage(world.env, world.folder), 'stages'))).toEqual([]);
});
