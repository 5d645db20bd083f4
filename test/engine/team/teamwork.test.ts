import { expect, test } from 'vitest';
import { read, write } from '../../support/acting';
import { byAgent, call, hang, play, setUp, start } from '../../support/harness';
import { delegate, gate, refuse, send } from '../../support/scripts';

const WAIT = call('Wait');
const todos = (...statuses) =>
  call('TodoWrite', { todos: statuses.map((status, index) => ({ content: `Step ${index + 1}`, status })) });

test('Wait saves the request that would only say so', async () => {
  const { server, agent } = await play(byAgent({ root: [[delegate('a'), delegate('b'), WAIT], 'All done.'] }));
  expect(server.turnsOf('root')).toHaveLength(2);
  expect(server.turnsOf('root')[1].news).toMatch(/from="[ab]"[^]*from="[ab]"/);
  expect(agent('root').status).toBe('done');
});

test('Wait does not hide a call that failed beside it, and never waits for nobody', async () => {
  const replies = [WAIT, [delegate('a'), delegate('b', { budget: 99 }), WAIT], hang];
  const { server } = await start(byAgent({ root: replies, a: [hang] }));
  await expect.poll(() => server.turnsOf('root')[2]?.news).toContain('Out of budget');
  expect(server.turnsOf('root')[1].news).toContain('nothing to wait for');
});

test('a run that was closed in a Wait goes on waiting when it is resumed', async () => {
  let answers = false;
  const script = byAgent({ root: [[delegate('a'), WAIT]], a: [() => (answers ? 'Late.' : undefined)] });
  const first = await start(script);
  await first.until('root', 'waiting');
  await first.run.close();
  answers = true;
  const { run, until } = await first.open({ resume: undefined });
  await run.send({ type: 'continue' });
  await until('root', 'done');
  expect(first.server.turnsOf('root').map(({ news }) => news.includes('Late.'))).toEqual([false, true]);
});

test('a child starts after its siblings, with their reports, at no request of its parent', async () => {
  const slow = gate('The API is in api.js.');
  const { server, agent, until } = await start(
    byAgent({
      root: [[delegate('api'), delegate('ui'), delegate('tests', { after: ['API', 'ui'] }), WAIT]],
      api: [slow.reply],
      ui: ['The page is in ui.js.'],
    }),
  );
  await until('ui', 'done');
  expect([agent('tests').status, server.turnsOf('tests'), agent('root').budgetLeft]).toEqual(['waiting', [], 7]);
  slow.open();
  await until('root', 'done');
  expect(server.turnsOf('tests')[0].task).toMatch(/from="api".*\nThe API is in api.js[^]*from="ui".*\nThe page is/);
  expect(server.turnsOf('root')).toHaveLength(2);
});

test('a name in `after` that is no sibling starts nobody', async () => {
  const { results, run } = await play(byAgent({ root: [[delegate('a'), delegate('b', { after: ['c'] })]] }));
  expect(results('root')[1]).toMatchObject({
    isError: true,
    text: expect.stringMatching(/c is not your child.*a \(a1/),
  });
  expect(run.state.agents.size).toBe(2);
});

test.each([
  ['by itself once that is put right', 'first', 'status="done"'],
  ['when its parent says so', 'second', 'status="failed"'],
])('after a sibling that failed, a child starts only %s', async (_, addressee, report) => {
  let failures = 1;
  const { server, agent } = await play(
    byAgent({
      root: [
        [delegate('first'), delegate('second', { after: ['first'] }), WAIT],
        [send(addressee, 'Go.'), WAIT],
      ],
      first: [(turn) => (failures-- > 0 ? refuse(400, 'Malformed request')(turn) : 'Repaired.')],
    }),
  );
  expect(server.turnsOf('root')[1].news).toContain('Not started, because it comes after first (failed)');
  expect(server.turnsOf('second').map(({ task }) => task.includes(report))).toEqual([true]);
  expect([agent('second').status, agent('root').status]).toEqual(['done', 'done']);
});

test('siblings that come after each other may be given the same files, and no other sibling may', async () => {
  const files = ['a.txt'];
  const team = [
    delegate('a', { files }),
    delegate('b', { after: ['a'] }),
    delegate('c', { files, after: ['b'] }),
    delegate('d', { files }),
  ];
  const world = await play(
    byAgent({ root: [team], a: [write('a.txt', 'first')], c: [read('a.txt'), write('a.txt', 'second')] }),
    { mode: 'edits' },
  );
  expect(world.results('root').map(({ isError }) => isError ?? false)).toEqual([false, false, false, true]);
  expect([world.results('a')[0].isError, world.read('a.txt')]).toEqual([undefined, 'second']);
});

test.each([
  ['a', 'b'],
  ['b', 'a'],
])('after Stop All, messages to %s and %s keep their order', async (one, other) => {
  const files = ['src/**'];
  const { run, server, until } = await start(
    byAgent({
      root: [
        [delegate('a', { files }), delegate('b', { files, after: ['a'] }), WAIT],
        [send(one, 'Go on.'), send(other, 'Go on.'), WAIT],
        WAIT,
      ],
      a: [(turn) => (server.turnsOf('a').length === 1 ? hang(turn) : 'The API is in api.js.')],
    }),
  );
  await expect.poll(() => server.turnsOf('a')).toHaveLength(1);
  await run.send({ type: 'stop', agent: 'a0' });
  await until('root', 'stopped');
  await run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await until('b', 'done');
  expect(server.turnsOf('root')[1].news).toContain('It had not started');
  expect(server.turnsOf('b').map(({ task }) => task.includes('The API is in api.js.'))).toEqual([true]);
});

test('a name that is used again means the newer child in `after`', async () => {
  const { results } = await play(
    byAgent({
      root: [
        [delegate('a'), WAIT],
        [delegate('a'), delegate('b', { after: ['a'] }), WAIT],
      ],
    }),
  );
  expect(results('root')[3].text).toContain('starts after a-2.');
});

test("other products' checklists are understood", async () => {
  const claude = call('TodoWrite', { todos: [{ content: 'Test', status: 'pending', activeForm: 'Testing' }] });
  const gemini = call('write_todos', { todos: [{ description: 'Build', status: 'in_progress' }] });
  const { results } = await play(byAgent({ root: [claude, gemini] }));
  expect(results('root').map(({ todos }) => todos)).toEqual([
    [{ content: 'Test', status: 'pending' }],
    [{ content: 'Build', status: 'in_progress' }],
  ]);
});

test('a worktree that comes after a sibling holds what that wrote', async () => {
  const world = await setUp(
    byAgent({
      root: [[delegate('a'), delegate('b', { after: ['a'], isolation: 'worktree' }), WAIT]],
      a: [write('a.txt', 'from a')],
      b: [read('a.txt')],
    }),
  );
  world.commitAll();
  const { run, results, agent } = await world.open({ task: 'Go.', mode: 'edits' });
  await run.settled();
  expect([agent('b').isolated, results('b')[0].text]).toEqual([true, expect.stringContaining('from a')]);
});

const REPORT = `The API is in api.js. ${'It has a route for each kind of room. '.repeat(6)}`;

test.each(['See above.', 'Siehe oben.'])('a lead that ends with "%s" still gets its report across', async (last) => {
  const { server } = await play(
    byAgent({
      root: [[delegate('boss', { budget: 1 }), WAIT]],
      boss: [{ text: REPORT, calls: [delegate('kid'), WAIT] }, last],
    }),
  );
  expect(server.turnsOf('root')[1].news).toContain(REPORT.trim());
});

test("a lead that only points at its team's reports passes them on, whatever it had planned", async () => {
  const { server } = await play(
    byAgent({
      root: [[delegate('boss', { budget: 1 }), WAIT]],
      boss: [{ text: REPORT, calls: [delegate('kid'), WAIT] }, 'Done, as reported above.'],
      kid: ['The port is 4000.'],
    }),
  );
  expect(server.turnsOf('root')[1].news).toContain('From kid:\nThe port is 4000.');
});

test('a checklist shows in the tree, and to the parent and siblings', async () => {
  const written = gate(call('ListAgents'));
  const { agent, results } = await start(
    byAgent({
      root: [[delegate('a'), delegate('b')], written.reply, hang],
      a: [todos('completed', 'in_progress', 'pending'), hang],
      b: [written.reply, hang],
    }),
  );
  await expect.poll(() => agent('a')?.todos?.length).toBe(3);
  written.open();
  const seen = expect.stringContaining('checklist: 1 of 3 done, now: Step 2\n  [x] Step 1\n  [>] Step 2\n  [ ] Step 3');
  await expect.poll(() => [results('root')[2]?.text, results('b')[0]?.text]).toEqual([seen, seen]);
});

test('a checklist survives compaction', async () => {
  const overflow = refuse(400, 'context_length_exceeded');
  const replies = [todos('completed', 'pending'), call('Glob', { pattern: '*' }), overflow, 'A summary.', 'Done.'];
  const { server } = await play((turn) => {
    const reply = replies.shift();
    return typeof reply === 'function' ? reply(turn) : reply;
  });
  expect(server.turns.at(-1).task).toMatch(/A summary\.[^]*Your checklist:\n\[x\] Step 1\n\[ \] Step 2/);
});

test('a stop shows at once on the whole subtree', async () => {
  const { run, agent, server } = await start(
    byAgent({ root: [[delegate('boss', { budget: 1 }), WAIT], hang], boss: [[delegate('kid'), WAIT]], kid: [hang] }),
  );
  await expect.poll(() => server.turnsOf('kid').length).toBe(1);
  const stopped = run.send({ type: 'stop', agent: agent('boss').id });
  expect(['root', 'boss', 'kid'].map((name) => agent(name).stopping)).toEqual([undefined, true, true]);
  await stopped;
  expect(agent('kid')).toMatchObject({ status: 'stopped', stopping: undefined });
});
