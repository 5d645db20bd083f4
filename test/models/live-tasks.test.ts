import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';
import { noUsage } from '../../src/protocol/usage';
import { attempt } from '../live/attempt';
import { HELD_OUT_SOLUTIONS } from '../live/held-out-solutions';
import { HELD_OUT_TASKS } from '../live/held-out-tasks';
import { totalsOf } from '../live/results';
import { select } from '../live/selection';
import { TASKS } from '../live/tasks';
import { byAgent, call, scratchFor, setUp } from '../support/harness';
import { delegate, send, write } from '../support/scripts';

const SERVER = `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
export const createApp = (notes = []) => createServer(async (request, response) => {
  if (request.method === 'POST') notes.push(await json(request));
  response.end(request.url === '/' ? readFileSync('index.html') : JSON.stringify(notes));
});`;

/** The calls of one agent that does each task well, for the tasks that run on both sides. */
const SOLUTIONS = [
  [write('hello.txt', 'hello\n')],
  [call('Read', { file_path: 'sum.mjs' }), call('Edit', { file_path: 'sum.mjs', old_string: '-', new_string: '+' })],
  ...HELD_OUT_SOLUTIONS,
];

/** What each agent says in the tasks about delegation. */
const TEAMS = [
  {
    root: [[delegate('one'), delegate('two')]],
    one: [write('double.mjs', 'export const double = (n) => 2 * n;')],
    two: [write('square.mjs', 'export const square = (n) => n * n;')],
  },
  {
    root: [
      [
        call('DefineSubagent', { name: 'poet', description: 'Rhymes.', prompt: 'Rhyme.' }),
        delegate('ode', { agent: 'poet' }),
      ],
    ],
    ode: [write('poem.txt', 'Bees, please.')],
  },
  {
    root: [
      delegate('manager'),
      'Waiting.',
      ['tester', 'backend', 'frontend'].map((name) => delegate(name)),
      'Waiting.',
      send('backend', 'See test-plan.md.'),
    ],
    manager: [write('design.md', '```mermaid\nflowchart LR\n  page --> server\n```\n')],
    tester: [write('test-plan.md', 'It loads.')],
    frontend: [write('index.html', '<h1>Notes</h1>')],
    backend: [
      write('server.mjs', SERVER),
      'Built.',
      write('server.test.mjs', "import './server.mjs';"),
      call('Bash', { command: 'node --test' }),
    ],
  },
];

const ALL = [...TASKS, ...HELD_OUT_TASKS];
const compared = ALL.filter(({ group }) => group !== 'delegation');
const delegated = ALL.filter(({ group }) => group === 'delegation');

test.each([
  ...compared.map((task, index) => [task.name, 'solo', task, { root: SOLUTIONS[index] }]),
  ...compared.map((task, index) => [task.name, 'team', task, { root: [delegate('one')], one: SOLUTIONS[index] }]),
  ...delegated.map((task, index) => [task.name, 'team', task, TEAMS[index]]),
])('the live task "%s" passes once the %s side has done it, and not before', async (_, side, task, solution) => {
  const replies = byAgent(solution);
  // Children reply only once the root has ended its turn with text, so that their results come at a known step.
  let rootHasAnswered = false;
  const able = await setUp(async (turn) => {
    const reply = await replies(turn);
    if (turn.agent === 'root') rootHasAnswered = typeof reply === 'string';
    else await expect.poll(() => rootHasAnswered).toBe(true);
    return reply;
  });
  expect((await attempt(task, side, able, { flags: able.modelFlags, minutes: 1 })).unmet).toEqual([]);
  expect(able.server.turnsOf('root')[0].tools.includes('DelegateTask')).toBe(side === 'team');
  expect(able.git('ls-tree', '--name-only', 'HEAD')).toContain('package.json');

  const untouched = scratchFor();
  await task.prepare(untouched);
  expect(Object.values((await task.judge(untouched, [])).checks)).toContain(false);
});

test('variables choose tasks and sides, and a slip is refused', () => {
  const chosen = (env) => select(ALL, env).map(({ task, side }) => `${task.name}: ${side}`);
  expect(chosen({ SWARM_LIVE_TASKS: 'write a file, delegation' })).toEqual([
    'write a file: team',
    'write a file: solo',
    'delegate two files: team',
    'define an agent and use it: team',
  ]);
  expect(chosen({ SWARM_LIVE_SIDES: 'solo' })).toEqual(compared.map(({ name }) => `${name}: solo`));
  expect(chosen({ SWARM_LIVE_STRONG: '1' })).toContain('an app built by named roles: team');
  expect(() => chosen({ SWARM_LIVE_TASKS: 'tunning' })).toThrow(/Choose from: tuning/);
  expect(() => chosen({ SWARM_LIVE_TASKS: 'delegation', SWARM_LIVE_SIDES: 'solo' })).toThrow(/None of/);
});

test('totals cover only the tasks that both sides have finished', () => {
  const rest = { group: 'projects', unmet: ['x'], seconds: 10, agents: 1, calls: 1, failedCalls: 0, usage: noUsage() };
  const result = (task, side, passed, total) => ({ ...rest, task, side, tests: { passed, total } });
  const totals = totalsOf([
    result('a', 'team', 1, 2),
    result('a', 'solo', 0, 2),
    result('b', 'team', 0, 100),
    result('b', 'solo', 20, 100),
    result('c', 'team', 5, 5),
  ]);
  expect(totals).toMatchObject([
    { side: 'team', tasks: 2, score: 0.25, seconds: 20 },
    { side: 'solo', tasks: 2, score: 0.1, seconds: 20 },
  ]);
});

test('the live command prints both sides, and has saved a result before the next attempt starts', async () => {
  let saved;
  const world = await setUp((turn) => {
    if (turn.tools.includes('DelegateTask')) return 'I would rather not.';
    saved ??= JSON.parse(world.read('out/results.json'));
    return byAgent({ root: SOLUTIONS[0] })(turn);
  });
  const env = {
    ...world.env,
    SWARM_SKIP_BUILD: '1',
    SWARM_LIVE_MODEL: 'custom/scripted',
    SWARM_LIVE_BASE_URL: world.server.url,
    SWARM_LIVE_TASKS: 'write a file',
    SWARM_LIVE_OUTPUT: world.path('out'),
  };
  const command = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'test/live/vitest.config.js'];
  const table = await new Promise((resolve) =>
    execFile(process.execPath, command, { env }, (_, text) => resolve(text)),
  );

  expect(table).toMatch(/TOTAL tuning \(team\).*0 of 1.*\n.*TOTAL tuning \(solo\).*1 of 1/);
  expect(saved.results).toMatchObject([{ side: 'team', unmet: expect.arrayContaining(['hello.txt says hello']) }]);
  expect(JSON.parse(world.read('out/results.json')).totals).toMatchObject([{ passed: 0 }, { passed: 1 }]);
  expect(world.read('out/write-a-file.solo.md')).toContain('hello.txt');
});
