import { expect, test } from 'vitest';
import { runTicket } from '../../src/backlog/attended';
import { talkToProductOwner } from '../../src/backlog/pipeline/product-owner';
import { ROOT } from '../../src/protocol/state';
import { submit } from './support/team';
import { backlogWorld, CLEAN } from './support/world';

const agrees = { choose: async ({ options }) => options[0], approve: async (proposals) => proposals };

test('a merge waits for the user, and work that changed meanwhile is verified again', async () => {
  const world = await backlogWorld();
  const id = await world.add('One');
  const alone = await world.swarm('backlog', 'run', id.toLowerCase());
  expect(alone).toMatchObject({ code: 1, stderr: expect.stringContaining('Its merge waits for approval') });
  expect(await world.run(id, { choose: async () => undefined })).toMatchObject({ status: 'waiting' });
  expect(world.merged()).toEqual(['README.md']);

  world.git('switch', `swarm/${id}`);
  world.write({ 'mine.txt': 'mine' });
  world.git('add', 'mine.txt');
  world.git('commit', '-m', 'A change of my own');
  world.git('switch', 'develop');
  world.write({ 'README.md': 'Unsaved thoughts' });
  expect(await world.run(id, agrees)).toMatchObject({ status: 'done' });
  expect(await world.story(id)).toBe(`done: ${CLEAN}, revised, qa pass, review pass, merged`);
  expect([world.read('one.txt'), world.read('README.md')]).toEqual(['built\n', 'Unsaved thoughts']);
});

test('the user settles an ambiguous label, a missing branch and an assumption', async () => {
  const world = await backlogWorld(({ step, results }) =>
    step === 0 ? submit('pass', 'Blue.', { assumptions: ['It is blue.'] }) : submit('pass', results[0]),
  );
  world.git('branch', '-D', 'develop');
  const id = await world.add('One', ['role:qa', 'role:product']);
  const asked = [];
  const answer = { kind: 'reply', text: 'Make it red.' } as const;
  const onRun = (run) =>
    run.subscribe(
      ({ type, prompt }) =>
        type === 'prompt.opened' && setImmediate(() => run.send({ type: 'answer', prompts: [prompt.id], answer })),
    );
  const choose = async ({ options }) => (asked.push(options), options[0]);
  await world.run(id, { choose }, { watcher: { say: () => undefined, onRun } });
  expect(asked).toEqual([['Create'], ['role:product', 'role:qa']]);
  expect(await world.tracker.get(id)).toMatchObject({ state: 'done', labels: ['role:product'] });
  expect(await world.lastComment(id)).toContain('Make it red.');
});

test('proposed tickets are checked, wait for approval, and are then created with their blockers', async () => {
  const tickets = [
    { title: 'Rooms', description: 'List them.', labels: ['role:architecture'] },
    { title: 'Booking', blocked_by: ['rooms', 'T-1'] },
    { title: 'Extras' },
  ];
  const circular = [{ title: 'Rooms', blocked_by: ['Rooms'] }];
  const world = await backlogWorld(({ step }) =>
    submit('pass', 'A plan.', { tickets: step === 0 ? circular : tickets }),
  );
  const id = await world.add('Plan it', 'role:planning');
  expect(await world.run(id)).toMatchObject({ status: 'waiting' });
  expect(world.model.turns[1].news).toContain('cycle: Rooms → Rooms');
  expect((await world.tracker.list()).tickets).toHaveLength(1);

  await world.run(id, { approve: async (proposals) => proposals.slice(0, 2) });
  expect((await world.tracker.list()).tickets).toMatchObject([
    { state: 'done' },
    { title: 'Rooms', labels: ['role:architecture'], body: expect.stringContaining('List them.') },
    { title: 'Booking', labels: ['role:feature'], blockedBy: ['T-2', 'T-1'] },
  ]);
  expect(world.model.turns).toHaveLength(2);
});

test('a conversation with the product owner ends in tickets', async () => {
  const world = await backlogWorld(({ step, news }) =>
    step === 0 ? 'For whom?' : submit('pass', 'Agreed.', { tickets: [{ title: /For \w+/.exec(news)[0] }] }),
  );
  const attend = async (run) => (await run.send({ type: 'message', agent: ROOT, text: 'For guests' }), true);
  const created = await world.during({ person: { ...agrees, attend } }, (session) =>
    talkToProductOwner(session, 'A login page'),
  );
  expect(await world.tracker.get(created[0])).toMatchObject({ title: 'For guests', state: 'todo' });
  expect(world.stages()[0].task).toContain('A login page');
  expect(world.stages()[0].tools).not.toContain('Write');
});

test('after a change of plan, the user may archive the backlog and start afresh', async () => {
  const world = await backlogWorld(
    ({ role }) => {
      if (role === 'audit') return submit('fail', 'Stale.', { findings: ['**T-2**: there are no rooms any more.'] });
      return role === 'po' ? submit('pass', 'New.', { tickets: [{ title: 'Boats' }] }) : undefined;
    },
    { files: { 'plan.md': '# Rooms\n' }, backlog: { plan: 'plan.md' } },
  );
  const [first, second] = [await world.add('Hotels', 'role:product'), await world.add('Rooms')];
  await world.run(first);
  world.write({ 'plan.md': '# Boats\n' });
  expect(await world.run(second, agrees)).toMatchObject({ why: 'The backlog was archived.' });
  expect((await world.tracker.list()).tickets.map(({ id, title }) => `${id} ${title}`)).toEqual([
    'T-1 Hotels',
    'T-3 Boats',
  ]);
  expect(world.read('.swarm/backlog/archive/T-2.md')).toContain('there are no rooms any more');
});

test('a blocked ticket runs once more when the user asks, and one that runs cannot be started twice', async () => {
  const world = await backlogWorld(() => submit('blocked', 'No key.'));
  const id = await world.add('One', 'role:product');
  const outcomes = await world.during({}, (session) =>
    Promise.allSettled([runTicket(session, id), runTicket(session, id)]),
  );
  expect(outcomes).toMatchObject([
    { value: { status: 'blocked', why: 'No key.' } },
    { reason: { message: expect.stringContaining('already running') } },
  ]);
  await world.run(id);
  expect(await world.story(id)).toBe('blocked: product blocked, resumed, product blocked');
});
