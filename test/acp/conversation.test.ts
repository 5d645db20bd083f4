import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { byAgent, call, hang, setUp, textOf } from '../support/harness';
import { needsPosix } from '../support/platform';
import { bash, delegate, edit, gate, read, refuse, write } from '../support/scripts';
import { connect, openSession } from './editor';

const BUILD = ['--agent', 'build'];
const never = () => new Promise<string>(() => {});

test("a session is one run in the session's folder, and a prompt is a follow-up", async () => {
  const todos = [{ content: 'Edit it', status: 'in_progress' }];
  const script = byAgent({
    root: [
      { text: 'Looking.', calls: [read('a.txt'), call('TodoWrite', { todos })] },
      edit('a.txt', 'two', '2'),
      'Edited.',
      'Again.',
    ],
  });
  const flags = [...BUILD, '--mode', 'edits', '--check', 'grep -q 2 a.txt'];
  const { world, sessionId, prompt, said, rows, updates } = await openSession(script, {
    flags,
    files: { 'a.txt': 'one\ntwo\n' },
  });
  expect(await prompt('Change a.txt.')).toBe('end_turn');
  expect(said()).toBe('Looking.Edited.');
  const path = world.path('a.txt');
  expect(rows()).toMatchObject([
    { title: 'Read a.txt', kind: 'read', status: 'completed', locations: [{ path }] },
    {
      kind: 'edit',
      status: 'completed',
      content: [{ type: 'diff', path, oldText: 'one\ntwo\n', newText: 'one\n2\n' }],
    },
    { title: 'Check grep -q 2 a.txt', kind: 'execute', status: 'completed' },
    { title: expect.stringMatching(/^Receipt: Checked\. Files changed: 1/), status: 'completed' },
  ]);
  expect(updates('plan')).toMatchObject([{ entries: todos }]);

  expect(await prompt('Once more.')).toBe('end_turn');
  expect(world.server.turns.at(-1)).toMatchObject({ step: 3, news: expect.stringContaining('Once more.') });
  expect(JSON.parse((await world.swarm('runs', '--json')).stdout).runs).toMatchObject([
    { id: sessionId, status: 'done' },
  ]);
});

test('agents at any depth are tool calls with a live status, and their requests reach the client', async () => {
  const held = gate('Made it.');
  const script = byAgent({
    root: [delegate('lead', { budget: 1 }), 'Waiting.', 'All done.'],
    lead: [delegate('kid'), 'Waiting.', 'Led.'],
    kid: [write('made.txt'), bash('touch denied.txt'), held.reply],
  });
  const choose = ({ toolCall }) => (toolCall.kind === 'edit' ? 'allow_once' : 'reject_once');
  const { world, editor, prompt, rows } = await openSession(script, { choose, flags: ['--mode', 'ask'] });
  const turn = prompt('Go.');
  const kid = () => rows().find(({ toolCallId }) => toolCallId === 'agent-a2');
  await expect.poll(() => JSON.stringify(kid())).toContain('Run touch denied.txt (denied)');
  expect(kid().status).toBe('in_progress');
  held.open();
  expect(await turn).toBe('end_turn');

  const made = { type: 'diff', path: world.path('made.txt'), oldText: null, newText: 'new\n' };
  expect(editor.requests().map(({ toolCall }) => toolCall)).toMatchObject([
    { title: 'lead › kid wants to create made.txt', content: [made], locations: [{ path: made.path }] },
    { title: 'lead › kid wants to run touch denied.txt', kind: 'execute', rawInput: { command: 'touch denied.txt' } },
  ]);
  expect([world.exists('made.txt'), world.exists('denied.txt')]).toEqual([true, false]);
  expect(kid()).toMatchObject({ title: expect.stringMatching(/^lead › kid: done.*says so/), status: 'completed' });
  expect(kid().content).toMatchObject([
    { content: { text: 'Made it.' } },
    { content: { text: expect.stringContaining('made.txt +1') } },
    { content: { text: expect.stringMatching(/Write made.txt\n@@.*\n\+new/) } },
  ]);
  expect(rows().filter(({ status }) => status !== 'completed' && status !== 'failed')).toEqual([]);
});

test('"always" answers later requests, and no choice is a denial', async () => {
  const script = byAgent({ root: [write('a'), write('b'), bash('touch c')] });
  const choose = ({ toolCall }) => (toolCall.kind === 'edit' ? 'allow_always' : 'none');
  const { world, editor, prompt, rows } = await openSession(script, { choose, flags: [...BUILD, '--mode', 'ask'] });
  await prompt('Go.');
  expect(['a', 'b', 'c'].map(world.exists)).toEqual([true, true, false]);
  expect(editor.requests().map(({ toolCall }) => toolCall.toolCallId)).toEqual([
    rows()[0].toolCallId,
    rows()[2].toolCallId,
  ]);
  expect(rows()[2]).toMatchObject({ title: 'Run touch c (denied)', status: 'failed' });
});

test('a new mode holds before the run and during it, and withdraws the request that it allows', async () => {
  const { world, editor, sessionId, opened, prompt, updates } = await openSession(byAgent({ root: [write('a')] }), {
    choose: never,
    flags: [...BUILD, '--mode', 'edits'],
  });
  expect(opened.modes).toMatchObject({
    currentModeId: 'edits',
    availableModes: [{ id: 'ask' }, { id: 'edits' }, { id: 'auto' }],
  });
  await expect(editor.agent.request('session/set_mode', { sessionId, modeId: 'wild' })).rejects.toThrow(
    /ask, edits, auto/,
  );
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'ask' });
  const turn = prompt('Go.');
  await expect.poll(editor.requests).toHaveLength(1);
  await editor.agent.request('session/set_config_option', { sessionId, configId: 'mode', value: 'edits' });
  expect([await turn, world.exists('a')]).toEqual(['end_turn', true]);
  expect(updates('current_mode_update').map(({ currentModeId }) => currentModeId)).toEqual(['ask', 'edits']);
  expect(editor.messages().map(({ method }) => method)).toContain('$/cancel_request');
});

test('cancel stops the tree and its commands before it is answered, and the session goes on', async () => {
  needsPosix('pipes');
  const script = byAgent({
    root: [[delegate('runner'), delegate('asker')], (turn) => (turn.news.includes('Never mind') ? 'Fine.' : undefined)],
    runner: [bash('mkfifo pipe; touch started; cat pipe')],
    asker: [async () => (await expect.poll(() => world.exists('started')).toBe(true), write('never.txt'))],
  });
  const choose = ({ toolCall }) => (toolCall.kind === 'execute' ? 'allow_once' : never());
  const { world, editor, prompt, cancel, rows, said } = await openSession(script, { choose, flags: ['--mode', 'ask'] });
  const turn = prompt('Go.');
  await expect.poll(editor.requests).toHaveLength(2);
  await cancel();
  expect(await turn).toBe('cancelled');
  expect(rows().filter(({ status }) => status !== 'completed' && status !== 'failed')).toEqual([]);
  expect(
    rows()
      .slice(0, 2)
      .map(({ title }) => title.split(' · ')[0]),
  ).toEqual(['runner: stopped', 'asker: stopped']);
  expect([await prompt('Never mind.'), said(), world.exists('never.txt')]).toEqual(['end_turn', 'Fine.', false]);
});

test('a prompt straight after a cancel is a turn of its own', async () => {
  const { prompt, cancel, said, world } = await openSession((turn) =>
    turn.news.includes('Second') ? 'Fine.' : undefined,
  );
  const first = prompt('First.');
  await expect.poll(world.server.inFlight).toBe(1);
  expect(await Promise.all([first, cancel(), prompt('Second.')])).toEqual(['cancelled', undefined, 'end_turn']);
  expect(said()).toBe('Fine.');
});

test('a prompt during a turn steers it', async () => {
  const held = gate(write('a'));
  const { world, prompt, sessionId } = await openSession(byAgent({ root: [held.reply, 'Steered.'] }), {
    flags: BUILD,
  });
  const first = prompt('Go.');
  await expect.poll(world.server.inFlight).toBe(1);
  const second = prompt('Leave a alone.');
  await expect.poll(async () => (await world.swarm('export', sessionId)).stdout).toContain('Leave a alone.');
  held.open();
  expect([await first, await second, world.exists('a')]).toEqual(['end_turn', 'end_turn', false]);
});

test('a question is a form, or else ends the turn and takes the next message as its answer', async () => {
  const world = await setUp(byAgent({ root: [call('AskUser', { question: 'Which?', options: ['red', 'blue'] })] }));
  const elicit = ({ requestedSchema }) => ({
    action: 'accept',
    content: { choice: requestedSchema.properties.choice.enum[0] },
  });
  const withForms = await (await connect(world, { capabilities: { elicitation: { form: {} } }, elicit })).create();
  await withForms.prompt('Go.');
  expect(world.server.turns.at(-1).results).toEqual(['red']);

  const { prompt, said } = await (await connect(world)).create();
  expect([await prompt('Go.'), said()]).toEqual(['end_turn', 'Which?\n\n1. red\n2. blue']);
  expect([await prompt('2'), world.server.turns.at(-1).results]).toEqual(['end_turn', ['blue']]);
});

test('a plan is approved in the client, after changes', async () => {
  const script = byAgent({ root: ['Plan one.', 'Plan two.', write('a'), 'Built.'] });
  const choose = ({ toolCall }) => (toolCall.content[0].content.text === 'Plan two.' ? 'allow_once' : 'reject_once');
  const { world, editor, sessionId, prompt, said } = await openSession(script, {
    choose,
    flags: [...BUILD, '--mode', 'edits'],
  });
  await editor.agent.request('session/set_config_option', { sessionId, configId: 'plan', value: 'on' });
  expect([await prompt('Go.'), world.exists('a')]).toEqual(['end_turn', false]);
  expect(said()).toContain('Say what to change');
  expect([await prompt('Shorter.'), world.exists('a')]).toEqual(['end_turn', true]);
  expect(world.server.turns[1].news).toContain('Shorter.');
});

test('a client that approves everything cannot lift a cap, and /continue doubles it', async () => {
  const script = byAgent({
    root: [{ calls: [call('Glob', { pattern: '*' })], tokens: { input: 60_000, output: 1 } }, 'Found.'],
  });
  const { editor, prompt, said } = await openSession(script, { flags: ['--max-tokens', '50000'] });
  expect([await prompt('Go.'), editor.requests()]).toEqual(['max_tokens', []]);
  expect(said()).toMatch(/cap of 50k tokens.*\/continue/);
  expect([await prompt('/continue'), said()]).toEqual(['end_turn', expect.stringMatching(/Found\.$/)]);
});

test("a provider's refusal is the prompt's error, and the run goes on afterwards", async () => {
  let script = refuse(401, 'Bad key');
  const { prompt, said } = await openSession((turn) => script(turn));
  await expect(prompt('Go.')).rejects.toThrow(/Bad key.*\/continue/s);
  script = () => 'Back.';
  expect([await prompt('/continue'), said()]).toEqual(['end_turn', 'Back.']);
});

test('links are named, embedded text and images are attached, and secrets are refused', async () => {
  const { world, prompt } = await openSession(() => 'Seen.', { files: { 'a b.txt': 'on disk' } });
  const uri = (name: string) => pathToFileURL(world.path(name)).href;
  const data = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
  await expect(prompt([{ type: 'resource', resource: { uri: uri('.env'), text: 'KEY=1' } }])).rejects.toThrow(
    /may hold secrets/,
  );
  await prompt([
    { type: 'text', text: 'Compare ' },
    { type: 'resource_link', name: 'a b.txt', uri: uri('a b.txt') },
    { type: 'text', text: ' with' },
    { type: 'resource', resource: { uri: `${uri('c.txt')}#L1:2`, text: 'unsaved, agent budget 77' } },
    { type: 'image', mimeType: 'image/png', data },
  ]);
  const { body } = world.server.turns.at(-1);
  const sent = body.messages
    .filter(({ role }) => role === 'user')
    .map(textOf)
    .join();
  expect(sent).toContain('Compare `a b.txt` with `c.txt#L1:2` [image]');
  expect(sent.split(/\b77\b/)).toHaveLength(2);
  expect(JSON.stringify(body)).toContain(data);
});

test('sessions in two folders work side by side', async () => {
  const script = (turn) => (turn.task.includes('Hang') ? hang(turn) : turn.step === 0 ? write('a') : 'Done.');
  const { world, editor, prompt, cancel } = await openSession(script, { flags: BUILD, files: { '../other/x': '' } });
  const first = prompt('Hang.');
  expect(await (await editor.create(world.path('../other'))).prompt('Write.')).toBe('end_turn');
  await cancel();
  expect([await first, world.exists('a'), world.exists('../other/a')]).toEqual(['cancelled', false, true]);
});
