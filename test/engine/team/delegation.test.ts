import { expect, test } from 'vitest';
import { byAgent, call, hang, play, start } from '../../support/harness';
import { delegate, gate } from '../../support/scripts';

test("a child sees nothing of its parent's conversation, and its parent only the child's answer and receipt", async () => {
  const { server, agent } = await play(
    byAgent({
      root: [{ text: 'A thought of the root.', calls: [delegate('kid', { done_when: 'it compiles' })] }],
      kid: [{ text: 'A thought of the child.', calls: [call('Glob', { pattern: '*' })] }, 'The answer.'],
    }),
  );
  const toChild = JSON.stringify(server.turnsOf('kid').at(-1).body);
  const toRoot = JSON.stringify(server.turnsOf('root').at(-1).body);

  expect(toChild).toContain('Done when: it compiles');
  expect(toChild).not.toContain('A thought of the root');
  expect(toRoot).toMatch(/status=\\"done\\">\\nThe answer\.\\n<receipt>/);
  expect(toRoot).not.toContain('A thought of the child');
  expect(agent('root').status).toBe('done');
});

test('a waiting parent makes no request until all its children have ended', async () => {
  const slow = gate('Slow is done.');
  const { run, server, until } = await start(
    byAgent({ root: [[delegate('quick'), delegate('slow')]], quick: ['Quick is done.'], slow: [slow.reply] }),
  );
  await until('quick', 'done');
  await until('root', 'waiting');
  const requests = server.turnsOf('root').length;
  slow.open();
  await run.settled();

  expect(server.turnsOf('root')).toHaveLength(requests + 1);
  expect(server.turnsOf('root').at(-1).news).toContain('Slow is done.');
});

test('a child started with notify wakes its parent while others work', async () => {
  const quick = gate('Quick is done.');
  const { server, until } = await start(
    byAgent({ root: [[delegate('quick', { notify: true }), delegate('slow')]], quick: [quick.reply], slow: [hang] }),
  );
  await until('root', 'waiting');
  quick.open();
  await expect.poll(() => server.turnsOf('root').at(-1).news).toContain('Quick is done.');
});

test('roles follow the budget', async () => {
  const { server, agent } = await play(byAgent({ root: [[delegate('boss', { budget: 2 }), delegate('worker')]] }));
  const tools = (name) => server.turnsOf(name)[0].tools;

  expect([agent('boss').definition, agent('worker').definition]).toEqual(['lead', 'specialist']);
  for (const name of ['root', 'boss']) expect(tools(name)).toContain('Wait');
  expect(tools('boss')).toContain('DelegateTask');
  expect(tools('worker')).toEqual(expect.arrayContaining(['Bash', 'SendMessage']));
  expect(tools('worker')).not.toContain('DelegateTask');
  expect(tools('worker')).not.toContain('Wait');
  expect(['root', 'boss', 'worker'].map((name) => tools(name).includes('AskUser'))).toEqual([true, false, false]);
});

test('a coordinator writes design documents and nothing else, even in auto mode', async () => {
  const { results, exists } = await play(
    byAgent({
      root: [
        [
          call('Write', { file_path: '.swarm/artifacts/design.md', content: 'Plan' }),
          call('Write', { file_path: 'app.js', content: 'code' }),
          call('Bash', { command: 'touch made' }),
        ],
      ],
    }),
    { mode: 'auto' },
  );
  expect(results('root').map((result) => Boolean(result.isError))).toEqual([false, true, true]);
  expect(['.swarm/artifacts/design.md', 'app.js', 'made'].map(exists)).toEqual([true, false, false]);
});

test('calls in one reply cannot overspend, and what a lead did not spend returns', async () => {
  const boss = gate('Nothing to hand on.');
  const { run, results, agent, until } = await start(
    byAgent({ root: [[delegate('boss', { budget: 2 }), delegate('one'), delegate('two')]], boss: [boss.reply] }),
    { budget: 4 },
  );
  await until('root', 'waiting');
  expect(results('root')[2]).toMatchObject({ isError: true, text: expect.stringContaining('Out of budget') });
  expect(agent('root').budgetLeft).toBe(0);
  boss.open();
  await run.settled();
  expect(agent('root')).toMatchObject({ budgetLeft: 2, spent: 2 });
});

test('out of budget names the idle children, and the user can add more', async () => {
  const { run, results, agent, until } = await start(
    (turn) => {
      if (turn.agent !== 'root') return 'Done.';
      if (turn.step === 0) return delegate('first');
      return /<result from="first"|The user added/.test(turn.news) ? delegate('second') : 'Waiting.';
    },
    { task: 'agent budget 1. Go.' },
  );
  await run.settled();
  expect(results('root')[1].text).toContain('first (a1)');

  await run.send({ type: 'addBudget', amount: 1 });
  await run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await until('second', 'done');
  expect(agent('root')).toMatchObject({ budget: 2, spent: 2 });
});

test('a defined agent is usable in the same reply, with its own prompt and tools, and again later', async () => {
  const definition = { name: 'poet', description: 'Writes verse.', prompt: 'You rhyme.', tools: ['read_file'] };
  const { server, agent } = await play(
    byAgent({
      root: [[call('DefineSubagent', definition), delegate('one', { agent: 'poet' }), delegate('boss', { budget: 1 })]],
      boss: [delegate('two', { agent: 'poet' })],
    }),
  );
  for (const name of ['one', 'two']) {
    expect(agent(name)).toMatchObject({ definition: 'poet', status: 'done' });
    expect(server.turnsOf(name)[0]).toMatchObject({
      system: expect.stringMatching(/^You rhyme\./),
      tools: ['Read', 'SendMessage'],
    });
  }
});

test('a definition cannot replace a role, and an unknown agent costs no budget', async () => {
  const { results, agent } = await play(
    byAgent({
      root: [
        [call('DefineSubagent', { name: 'lead', description: 'x', prompt: 'x' }), delegate('kid', { agent: 'ghost' })],
      ],
    }),
  );
  expect(results('root').map((result) => result.text)).toEqual([
    expect.stringContaining('already exists'),
    expect.stringContaining('There is no agent ghost'),
  ]);
  expect(agent('root').budgetLeft).toBe(10);
});

test("the project's instructions reach every agent, and a subfolder's an agent that works there", async () => {
  const read = call('Read', { file_path: 'api/rooms.js' });
  const { server } = await play(byAgent({ root: [[delegate('api'), delegate('web')]], api: [read, read] }), {
    files: { 'AGENTS.md': 'Use tabs.', 'api/CLAUDE.md': 'Validate input.', 'api/rooms.js': '' },
  });
  const mentions = (name) => JSON.stringify(server.turnsOf(name).at(-1).body).split('Validate input.').length - 1;

  expect(server.turns.every((turn) => turn.system.includes('Use tabs.'))).toBe(true);
  expect([mentions('api'), mentions('web')]).toEqual([1, 0]);
});

test('siblings get names of their own, in any letter case', async () => {
  const { run } = await play(byAgent({ root: [['kid', 'kid-2', 'KID', 'kid', 'user'].map((name) => delegate(name))] }));
  const [, ...names] = [...run.state.agents.values()].map((one) => one.name);
  expect(names).toEqual(['kid', 'kid-2', 'KID-3', 'kid-4', 'user-2']);
});
