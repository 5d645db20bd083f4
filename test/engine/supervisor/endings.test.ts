import { expect, test } from 'vitest';
import { byAgent, call, hang, play, start } from '../../support/harness';
import { delegate, gate, refuse } from '../../support/scripts';

const lastEnd = (events, agent) => events.findLast((event) => event.type === 'agent.ended' && event.agent === agent.id);

test.each([
  ['an unknown tool', call('Teleport'), /Unknown tool Teleport\. Your tools: Read/],
  ['a tool that it was not given', call('Diagnostics'), /You do not have the tool Diagnostics/],
  ['cut-off JSON', call('Read', '{"file_path": "a'), /not valid JSON/],
  ['arguments that are no object', call('Read', '[1]'), /Wrong arguments for Read/],
  ['a wrong argument', call('Read', { file: 1 }), /Its parameters: file_path.*\n.*\n.*file_path/],
])('%s comes back as an error that the model can act on', async (_, mistake, message) => {
  const { results, agent } = await play(byAgent({ root: [mistake] }));
  expect(results('root')).toMatchObject([{ isError: true, text: expect.stringMatching(message) }]);
  expect(agent('root').status).toBe('done');
});

test("another product's name for a tool works", async () => {
  const { results } = await play(byAgent({ root: [call('read_file', { file_path: 'a.txt', limit: null })] }), {
    files: { 'a.txt': 'Hello' },
  });
  expect(results('root')[0].text).toContain('Hello');
});

test('the same failing call gets advice, and then ends the agent at its limit', async () => {
  const { results, agent } = await play((turn) => (turn.tools.length ? call('Read', { file_path: 'no' }) : 'Stuck.'));
  expect(results('root')).toHaveLength(10);
  expect(results('root')[2].text).toContain('failed 3 times');
  expect(agent('root').status).toBe('limit');
});

test('max_turns ends an agent as limit, after one call without tools', async () => {
  const looper = { name: 'looper', description: 'Loops.', prompt: 'Loop.', max_turns: 2 };
  const root = byAgent({ root: [[call('DefineSubagent', looper), delegate('kid', { agent: 'looper' })]] });
  const { server, agent } = await play((turn) => {
    if (turn.agent === 'root') return root(turn);
    return turn.news.includes('Call no tools') ? 'Half is finished.' : call('Glob', { pattern: '*' });
  });
  expect(server.turnsOf('kid').map((turn) => turn.tools.length > 0)).toEqual([true, true, false]);
  expect(JSON.stringify(server.turnsOf('root').at(-1).body)).toMatch(/status=\\"limit\\".*Half is finished/);
  expect([agent('kid').status, agent('root').status]).toEqual(['limit', 'done']);
});

test('an empty reply is no answer', async () => {
  const once = await play(byAgent({ root: [{ text: ' ' }, 'Here it is.'] }));
  expect(lastEnd(once.events, once.agent('root'))).toMatchObject({ status: 'done', text: 'Here it is.' });
  const always = await play(() => ({ text: ' ' }));
  expect(always.agent('root').status).toBe('failed');
});

test('a failed lead takes its team with it, returns its budget, and wakes its parent at once', async () => {
  const failure = gate(undefined);
  const { server, agent, until } = await start(
    byAgent({
      root: [[delegate('boss', { budget: 3 }), delegate('other')]],
      boss: [delegate('kid'), async (turn) => (await failure.reply(turn), refuse(400, 'Malformed request')(turn))],
      kid: [hang],
      other: [hang],
    }),
  );
  await until('root', 'waiting');
  await until('kid', 'working');
  failure.open();
  await expect.poll(() => server.turnsOf('root').at(-1).news).toMatch(/status="failed">\n.*Malformed request/);

  expect(['boss', 'kid', 'other'].map((name) => agent(name).status)).toEqual(['failed', 'stopped', 'working']);
  expect(agent('root').budgetLeft).toBe(7);
});

test("stopping a lead ends its team's requests and prompts, and nobody else's", async () => {
  const { run, server, agent, prompts } = await start(
    byAgent({
      root: [[delegate('boss', { budget: 2 }), delegate('other')]],
      boss: [[delegate('thinker'), delegate('asker')]],
      thinker: [hang],
      asker: [call('Bash', { command: 'touch made' })],
      other: [hang],
    }),
  );
  await expect.poll(() => [prompts().length, server.turnsOf('thinker').length]).toEqual([1, 1]);
  await run.send({ type: 'stop', agent: agent('boss').id });

  expect(['boss', 'thinker', 'asker'].map((name) => agent(name).status)).toEqual(Array(3).fill('stopped'));
  expect(prompts()).toEqual([]);
  await expect.poll(() => server.turnsOf('thinker')[0].response.destroyed).toBe(true);
  await expect.poll(() => JSON.stringify(server.turnsOf('root').at(-1).body)).toContain('Stopped by the user.');
  expect(agent('other').status).toBe('working');
});

test('a stopped agent can be woken, with a result for every call that it had open', async () => {
  const touch = call('Bash', { command: 'touch made' });
  const { run, server, prompts, exists } = await start(byAgent({ root: [[touch, touch]] }), { agent: 'build' });
  await expect.poll(() => prompts().length).toBe(1);
  await run.send({ type: 'stop' });
  await run.send({ type: 'message', agent: 'a0', text: 'Never mind.' });
  await run.settled();

  expect(server.turns[1].results).toEqual(Array(2).fill('Not run: you were stopped.'));
  expect(exists('made')).toBe(false);
});

test('a parent lists its children and stops one', async () => {
  const { results, agent } = await play(
    byAgent({ root: [[delegate('kid'), call('ListAgents'), call('StopAgent', { id: 'kid' })]], kid: [hang] }),
  );
  expect(results('root')[1].text).toContain('kid (a1, specialist): working');
  expect([agent('kid').status, agent('root').status]).toEqual(['stopped', 'done']);
});
