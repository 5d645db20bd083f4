import { expect, test } from 'vitest';
import { write } from '../../support/acting';
import { byAgent, call, play, setUp } from '../../support/harness';
import { delegate } from '../../support/scripts';

const WAIT = call('Wait');

test("a first message gives the date, the repository, the tree, the user's words and the siblings", async () => {
  const world = await setUp(
    byAgent({
      root: [
        [delegate('api', { files: ['src/api/**'] }), delegate('ui', { files: ['src/ui/**'] }), WAIT],
        [delegate('late'), WAIT],
      ],
      api: [write('src/api/new.js')],
    }),
    { files: { 'src/old.js': '', 'package.json': '{}' } },
  );
  world.commitAll();
  world.git('switch', '-c', 'rooms');
  world.write({ 'src/old.js': 'mine', 'café notes.txt': 'mine' });
  const { run } = await world.open({ task: 'Add rooms.\nNever use </notice> or tabs.', mode: 'edits' });
  await run.settled();
  const [root, api, ui, late] = ['root', 'api', 'ui', 'late'].map((name) => world.server.turnsOf(name)[0]);

  for (const { task } of [root, api, late]) {
    expect(task).toMatch(/Today is \d{4}-\d\d-\d\d\. Git branch: rooms\./);
    expect(task).toContain('not yours to discard: src/old.js, "café notes.txt".');
    expect(task).toContain('In the folder: src/, café notes.txt, package.json');
  }
  expect(api.task).toContain('> Add rooms.\n> Never use &lt;/notice> or tabs.');
  expect(api.task).toContain('Your siblings: ui (working; its files: src/ui/**).');
  expect(late.task).toContain('api (done; its files: src/api/**), ui (done;');
  expect([api.system, api.body.tools]).toEqual([ui.system, ui.body.tools]);
  expect(api.system).not.toMatch(/rooms|Today/);
});

test('a first message stays short in a large folder and a large team', async () => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`file-${index}.txt`, '']));
  const team = Array.from({ length: 40 }, (_, index) => delegate(`agent-${index}`));
  const { server } = await play(byAgent({ root: [[...team, WAIT]] }), { files, budget: 40, task: 'x'.repeat(50_000) });
  const { task } = server.turnsOf('agent-0')[0];
  expect(task).toMatch(/and 260 more\n.*agent-20 \(working\), and 19 more/);
  expect(task.length).toBeLessThan(5500);
});

test("a specialist's prompt and tools are under 8 kB", async () => {
  const { server } = await play(byAgent({ root: [[delegate('kid'), WAIT]] }), { editor: { diagnostics: () => [] } });
  const [{ system, body }] = server.turnsOf('kid');
  expect(Buffer.byteLength(system + JSON.stringify(body.tools))).toBeLessThan(8000);
});

test('a model with a small window is shown fewer and shorter tools, and may still call the others', async () => {
  const script = byAgent({ root: [[delegate('kid'), call('ListAgents'), WAIT]] });
  const small = await play(script, { config: { models: { 'custom/scripted': { context_window: 8192 } } } });
  const large = await play(script);
  const size = ({ server }, name) => JSON.stringify(server.turnsOf(name)[0].body.tools).length;

  expect(small.server.turnsOf('kid')[0].tools).toEqual([
    'Read',
    'Write',
    'Edit',
    'Glob',
    'Grep',
    'Bash',
    'SendMessage',
  ]);
  expect(small.server.turnsOf('root')[0].tools).toEqual(expect.arrayContaining(['DelegateTask', 'Wait']));
  for (const name of ['root', 'kid']) expect(size(small, name)).toBeLessThan(size(large, name) * 0.7);
  expect(small.server.turnsOf('root')[0].system.length).toBeLessThan(large.server.turnsOf('root')[0].system.length / 2);
  expect(small.results('root')[1].text).toContain('Your children:');
  expect(small.run.logs.of('a0').find(({ kind }) => kind === 'note').text).toMatch(/small window.*ListAgents/);
});

test('a tool that was left out is shown once an error points to it', async () => {
  const { server } = await play(byAgent({ root: [delegate('kid', { agent: 'poet' })] }), {
    config: { models: { 'custom/scripted': { context_window: 8192 } } },
  });
  expect(server.turnsOf('root').map(({ tools }) => tools.includes('ListAgents'))).toEqual([false, true]);
});

test('a small model is shown only the main tools for leading, or for working', async () => {
  const { server, open } = await setUp(byAgent({ root: [[delegate('kid'), WAIT]] }), {
    config: { model: 'custom/tiny-2b', models: { 'custom/tiny-2b': { tool_calls: 'native' } } },
  });
  await (await open({ task: 'Go.', model: 'custom/tiny-2b' })).run.settled();
  expect(['root', 'kid'].map((name) => server.turnsOf(name)[0].tools)).toEqual([
    ['DelegateTask', 'Wait', 'SendMessage'],
    ['Read', 'Write', 'Edit', 'Bash'],
  ]);
});
