import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openRun } from '../../src/engine';
import { describeRun } from '../../src/engine/history';
import { ROOT } from '../../src/protocol/state';
import { submit } from './support/team';
import { backlogWorld, CLEAN, pipelineWorld } from './support/world';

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
    { title: 'plan it' },
  ];
  const circular = [{ title: 'Rooms', blocked_by: ['Rooms'] }];
  const world = await backlogWorld(({ step }) =>
    submit('pass', 'A plan.', { tickets: step === 0 ? circular : tickets }),
  );
  const id = await world.add('Plan it', 'role:planning');
  expect(await world.run(id)).toMatchObject({ status: 'waiting' });
  expect(world.model.turns[1].news).toContain('cycle: Rooms → Rooms');
  expect((await world.tracker.list()).tickets).toHaveLength(1);
  const leftOut = '"plan it" is left out as a duplicate of T-1.';
  expect(await world.lastComment(id)).toContain(leftOut);
  expect(world.said).toContain(leftOut);

  await world.run(id, { approve: async (proposals) => proposals.slice(0, 2) });
  expect((await world.tracker.list()).tickets).toMatchObject([
    { state: 'done' },
    { title: 'Rooms', labels: ['role:architecture'], body: expect.stringContaining('List them.') },
    { title: 'Booking', labels: ['role:feature'], blockedBy: ['T-2', 'T-1'] },
  ]);
  expect(world.model.turns).toHaveLength(2);
});

test('a reopened conversation proposes again, holds no lease, and creates only under one', async () => {
  const world = await backlogWorld(({ step, news }) =>
    step === 0
      ? 'For whom?'
      : submit('pass', 'Agreed.', { tickets: [{ title: /For \w+/.exec(news)[0] }, { title: 'Old' }] }),
  );
  await world.add('Old');
  const offers = [];
  const say = async (run, text) => (await run.send({ type: 'message', agent: ROOT, text }), run.settled());
  const talking = await world.open();
  const first = await talking.talkToProductOwner({ topic: 'A login page' }, (offer) => offers.push(offer));
  await first.settled();
  await say(first, 'For guests');
  await first.close();
  expect(world.stages()[0].task).toContain('A login page');
  expect(world.stages()[0].tools).not.toContain('Write');

  expect(describeRun(world, first.id)).toMatchObject({ drivenBy: 'product-owner' });
  const plain = await openRun(talking['session'].host, { resume: first.id });
  await expect(say(plain, 'For all')).rejects.toThrow('is a conversation with the product owner');
  await plain.close();
  const again = await talking.talkToProductOwner({ resume: first.id }, (offer) => offers.push(offer));
  const holder = await world.open();
  await holder['session'].ensureLease();
  await say(again, 'For hosts');
  await again.close();
  const notes = ['"Old" is left out as a duplicate of T-1.'];
  expect(offers).toMatchObject(['For guests', 'For hosts'].map((title) => ({ tickets: [{ title }], notes })));

  const create = (backlog) => backlog.createProposed(offers[1].tickets);
  await expect(world.during({}, create)).rejects.toThrow('This backlog is held by');
  expect(await create(holder)).toEqual(['T-2']);
  expect(await create(holder)).toEqual([]);
  expect(world.said).toContain('"For hosts" is left out as a duplicate of T-2.');
});

test('a refill says what it drops as a duplicate', async () => {
  const world = await pipelineWorld(
    ({ role }) => role === 'refill' && submit('pass', 'More.', { tickets: [{ title: 'Rooms' }] }),
    {
      files: { 'plan.md': '# Rooms\n' },
      backlog: { plan: 'plan.md' },
    },
  );
  await world.tracker.setState(await world.add('Rooms'), 'done');
  await world.autopilot();
  expect(world.said).toContain('"Rooms" is left out as a duplicate of T-1.');
});

test('what is not set up has a kind, and only the terminal adds commands to it', async () => {
  const world = await backlogWorld();
  const id = await world.add('One');
  const refusal = (kind: string) => ({ kind, message: expect.not.stringMatching(/--|git branch|fatal/) });
  world.git('branch', '-D', 'develop');
  await expect(world.run(id)).rejects.toMatchObject(refusal('noBranch'));
  expect((await world.swarm('backlog', 'run', id)).stderr).toContain('(git branch develop)');
  world.git('update-ref', '-d', 'HEAD');
  await expect(world.run(id, agrees)).rejects.toMatchObject(refusal('noCommit'));
  rmSync(world.path('.git'), { recursive: true });
  await expect(world.run(id, agrees)).rejects.toMatchObject(refusal('noRepository'));
  world.write({ '~/.swarm/config.yaml': 'model: nowhere/x\n' });
  await expect(world.run(id)).rejects.toMatchObject(refusal('unusableModel'));
  expect((await world.swarm('backlog', 'run', id)).stderr).toContain('There is no provider "nowhere"');
  world.write({ '~/.swarm/config.yaml': '', '.swarm/config.yaml': 'backlog:\n  check: make\n' });
  await expect(world.autopilot()).rejects.toMatchObject({
    obstacles: ['noMode', 'unaccepted', 'noModel', 'noRepository'].map(refusal),
  });
  expect((await world.swarm('backlog', 'auto')).stderr).toMatch(/--mode auto[^]*--trust[^]*--model/);
});

test('after a change of plan, the user may archive the backlog and start afresh', async () => {
  const world = await backlogWorld(
    ({ role }) => role === 'audit' && submit('fail', 'Stale.', { findings: ['**T-2**: there are no rooms any more.'] }),
    { files: { 'plan.md': '# Rooms\n' }, backlog: { plan: 'plan.md' } },
  );
  const [first, second] = [await world.add('Hotels', 'role:product'), await world.add('Rooms')];
  await world.run(first);
  world.write({ 'plan.md': '# Boats\n' });
  expect(await world.run(second, agrees)).toMatchObject({ isArchived: true });
  expect((await world.tracker.list()).tickets).toMatchObject([{ id: 'T-1' }]);
  expect(world.read('.swarm/backlog/archive/T-2.md')).toContain('there are no rooms any more');
});

test('a blocked ticket runs once more when the user asks, and one that runs cannot be started twice', async () => {
  const world = await pipelineWorld(() => submit('blocked', 'No key.'));
  const id = await world.add('One', 'role:product');
  const outcomes = await world.during({}, (backlog) =>
    Promise.allSettled([backlog.runTicket(id), backlog.runTicket(id)]),
  );
  expect(outcomes).toMatchObject([
    { value: { status: 'blocked', why: 'No key.' } },
    { reason: { message: expect.stringContaining('already running') } },
  ]);
  await world.run(id);
  expect(await world.story(id)).toBe('blocked: product blocked, resumed, product blocked');
});
