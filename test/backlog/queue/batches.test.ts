import { expect, test } from 'vitest';
import { fileFor, submit, write, type Play } from '../support/team';
import { CLEAN, pipelineWorld, type Setting } from '../support/world';

const TITLES = ['A', 'B', 'C', 'D', 'E', 'F'];

/** Workers with this many slots. Their checks say that they took minutes, so the gate waits for a batch. */
function workersOf(world, slots: number) {
  const run = async (request) => ({ ...(await world.runner.run(request)), milliseconds: 150_000 });
  const idle = { stageOf: () => undefined, release: async () => undefined, close: async () => undefined };
  return async () => ({ ...idle, run, slots, moreSlots: () => new Promise(() => undefined) });
}

const runAutopilot = (world, slots: number) => world.autopilot({}, { workers: workersOf(world, slots) });

/** Tickets that reach QA in order, and end their first reviews together. Each check notes the tickets that it saw. */
async function together(
  play: Play = () => undefined,
  { titles = TITLES, ...setting }: Setting & { titles?: string[] } = {},
) {
  const checks: string[] = [];
  const reached = (role: string, title: string) =>
    world.stages().some((one) => one.role === role && one.title === title);
  const world = await pipelineWorld(
    async (turn) => {
      const { role, title, show } = turn;
      const before = titles[titles.indexOf(title) - 1];
      if (role === 'implementation' && before) await expect.poll(() => reached('qa', before)).toBe(true);
      if (role === 'review') await expect.poll(() => titles.every((one) => reached('review', one))).toBe(true);
      if (role !== 'check') return play(turn);
      const held = titles.filter((one) => show(fileFor(one))).join('');
      if (!held) return undefined;
      checks.push(held);
      return play({ ...turn, title: held });
    },
    { ...setting, backlog: { parallel: titles.length + 1 } },
  );
  const ids: string[] = [];
  for (const title of titles) ids.push(await world.add(title));
  const merges = () =>
    world.shared('log', '--first-parent', '--reverse', '--format=%s', 'main..develop').match(/\w$/gm);
  return { ...world, autopilot: () => runAutopilot(world, 4), ids, checks, merges };
}

test.each([
  { setting: {}, checks: ['ABCD'] },
  { setting: { remote: true }, checks: ['ABCD'] },
  { setting: { kind: 'github' }, checks: ['A', 'AB', 'ABC', 'ABCD'] },
] as const)('tickets that are ready together share a check, unless they are pull requests: $setting', async (one) => {
  const trees = {};
  const titles = TITLES.slice(0, 4);
  const world = await together(
    ({ role, title, request }) =>
      void (role === 'qa' && (trees[title] = world.git('rev-parse', `${request.judge.head}^{tree}`))),
    { ...one.setting, titles },
  );
  world.shared('config', 'core.logAllRefUpdates', 'true');
  const start = world.shared('rev-parse', 'develop');
  await world.autopilot();
  expect(world.checks).toEqual(one.checks);
  const moves = world.shared('rev-list', '--walk-reflogs', 'develop').split('\n');
  expect(moves.filter((commit) => commit !== start)).toHaveLength(one.checks.length);
  expect(world.stages().filter(({ role }) => role === 'qa')).toHaveLength(4);
  const merged = world.shared('log', '--first-parent', '--reverse', '--format=%T', 'main..develop').split('\n');
  expect(merged).toEqual(titles.map((title) => trees[title]));
  for (const id of world.ids) expect(await world.story(id)).toBe(`done: ${CLEAN}, merged`);
  expect(JSON.stringify(await world.tracker.get(world.ids.at(-1)))).not.toContain('had moved on');
});

test('a stop after the first merge of a batch leaves the shared branch on what was checked', async () => {
  const world = await together(undefined, { titles: ['A', 'B', 'C'] });
  const watcher = { say: () => undefined, onRun: () => () => undefined, onDelivery: () => backlog.stop() };
  const backlog = await world.open({ autopilot: world.limits(), watcher, workers: workersOf(world, 4) });
  await backlog.runAutopilot().finally(() => backlog.close());
  expect(world.merges().join('')).toBe('ABC');
  await world.autopilot();
  expect(world.merges().join('')).toBe('ABC');
  for (const id of world.ids) expect(await world.story(id)).toBe(`done: ${CLEAN}, merged`);
});

test('while a batch that failed is split, nothing is judged on top of it', async () => {
  const isSplitting = () => world.checks.includes('A');
  const world = await together(
    async ({ role, title }) => {
      if (role === 'implementation' && title === 'Late') await expect.poll(isSplitting).toBe(true);
      if (role === 'check' && title === 'A' && !isLateJudged())
        await expect.poll(() => backlog.running.get(late)).toContain('waits its turn');
      if (role === 'fix') return submit('blocked', 'It cannot be mended.');
      return role === 'check' && title === 'AB' ? submit('fail', 'B breaks it.') : undefined;
    },
    { titles: ['A', 'B'] },
  );
  const isLateJudged = () => world.stages().some(({ role, title }) => role === 'review' && title === 'Late');
  const late = await world.add('Late');
  const backlog = await world.open({ autopilot: world.limits(), workers: workersOf(world, 4) });
  await backlog.runAutopilot();
  expect(await world.story(late)).toBe(`done: ${CLEAN}, merged`);
});

test('a batch that fails is split, and only the ticket at fault is sent back', async () => {
  const world = await together(({ role, show }) => {
    if (role === 'fix') return [write('d.txt', 'mended\n'), submit('pass', 'Mended.')];
    return role === 'check' && show('d.txt') === 'built' ? submit('fail', 'D breaks it.') : undefined;
  });
  await world.autopilot();
  expect(world.checks.slice(0, 4)).toEqual(['ABCDEF', 'ABC', 'ABCD', expect.stringMatching(/^ABCD?E/)]);
  expect(world.merges().join('')).toMatch(/^ABCEFD$/);
  expect(await world.story('T-3')).toBe(`done: ${CLEAN}, merged`);
  expect(await world.story('T-4')).toBe(`done: ${CLEAN}, gate fail, fix pass, qa pass, review pass, merged`);
  expect(await world.story('T-5')).toBe(`done: ${CLEAN}, revised, qa pass, review pass, merged`);
  expect(world.said).toContainEqual(expect.stringContaining('T-5: T-4, which was to merge first, has dropped out'));
});

test('the work of a ticket that review blocks reaches no other branch', async () => {
  const world = await together(
    ({ role, title }) => (role === 'review' && title === 'A' ? submit('blocked', 'Ask the lawyers.') : undefined),
    { titles: ['A', 'B', 'C'] },
  );
  await world.autopilot();
  expect(world.merged()).toEqual(['README.md', 'b.txt', 'c.txt']);
  expect(world.git('branch', '--contains', 'swarm/T-1')).toBe('swarm/T-1');
});

test('a rejection that may be due to a ticket ahead counts only once that has merged', async () => {
  const world = await together(
    ({ role, title, show }) => {
      if (role !== 'review' || !show('a.txt')) return undefined;
      return title === 'A' ? submit('blocked', 'A is wrong.') : submit('fail', 'Something is wrong.');
    },
    { titles: ['A', 'B'] },
  );
  await world.autopilot();
  expect(await world.story('T-2')).toBe(`done: ${CLEAN.replace('qa', 'qa pass, revised, qa')}, merged`);
});

test('on one machine too, tickets that pass review during a check share the next', async () => {
  const checks = [];
  const world = await pipelineWorld(async ({ role, title, show }) => {
    if (role === 'implementation' && title !== 'A') await expect.poll(() => checks).toContain('A');
    if (role !== 'check') return undefined;
    checks.push(TITLES.filter((one) => show(fileFor(one))).join(''));
    const waiting = () => [...backlog.running.values()].filter((one) => one.startsWith('waits for the check'));
    if (checks.at(-1) === 'A') await expect.poll(waiting).toHaveLength(2);
  });
  for (const title of ['A', 'B', 'C']) await world.add(title);
  const backlog = await world.open({ autopilot: world.limits() });
  await backlog.runAutopilot();
  expect([checks, world.merged()]).toEqual([
    ['', 'A', 'ABC'],
    ['README.md', 'a.txt', 'b.txt', 'c.txt'],
  ]);
});

test('a pass that was due to a ticket which is closed meanwhile does not count for the others', async () => {
  const world = await together(
    async ({ role, title }) => {
      if (role === 'check' && title === 'AB') await world.tracker.setState('T-2', 'done');
      if (role === 'fix') return submit('blocked', 'It needs B.');
      return role === 'check' && title === 'A' ? submit('fail', 'A needs B.') : undefined;
    },
    { titles: ['A', 'B'] },
  );
  await world.autopilot();
  expect([world.checks, world.merged()]).toEqual([['AB', 'A'], ['README.md']]);
});

test('a ticket that conflicts with one ahead waits, and holds up nobody behind it', async () => {
  const hasBegun = (role: string, title: string) =>
    world.stages().some((one) => one.role === role && one.title === title);
  const world = await pipelineWorld(async ({ role, title }) => {
    if (role === 'implementation' && title !== 'A') await expect.poll(() => hasBegun('qa', 'A')).toBe(true);
    if (role === 'review' && title === 'A') await expect.poll(() => hasBegun('review', 'C')).toBe(true);
    const builds = role === 'implementation' || role === 'fix';
    return builds && title !== 'C' ? [write('same.txt', `${title}\n`), submit('pass', 'Built.')] : undefined;
  });
  for (const title of ['A', 'B', 'C']) await world.add(title);
  await runAutopilot(world, 4);
  expect(await world.story('T-2')).toMatch(
    /^done: .*implementation pass, gate fail, fix pass, qa pass, review pass, merged$/,
  );
  expect(await world.story('T-3')).toBe(`done: ${CLEAN}, merged`);
});

test('after a stop, the tickets take their seats in the same order, and keep their passes', async () => {
  let backlog;
  const isJudged = (title: string) => world.said.includes(`T-${TITLES.indexOf(title) + 1} review: pass`);
  const world = await pipelineWorld(async ({ role, title }) => {
    const before = { A: 'B', B: 'C' }[title];
    if (role === 'implementation' && before)
      await expect.poll(() => world.stages().some((one) => one.role === 'qa' && one.title === before)).toBe(true);
    if (role !== 'check' || world.stages().length === 0 || !backlog) return undefined;
    await expect.poll(() => ['A', 'B', 'C'].every(isJudged)).toBe(true);
    backlog.stop();
    backlog = undefined;
  });
  for (const title of ['A', 'B', 'C']) await world.add(title);
  await world.during({ autopilot: world.limits() }, (opened) => (backlog = opened).runAutopilot());
  expect(world.merged()).toEqual(['README.md']);
  await world.autopilot();
  for (const id of ['T-1', 'T-2', 'T-3']) expect(await world.story(id)).toBe(`done: ${CLEAN}, merged`);
});
