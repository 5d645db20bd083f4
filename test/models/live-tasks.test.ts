import { expect, test } from 'vitest';
import { attempt } from '../live/attempt';
import { TASKS } from '../live/tasks';
import { byAgent, call, scratchFor, setUp } from '../support/harness';
import { delegate, send } from '../support/scripts';

const write = (file_path: string, content: string) => call('Write', { file_path, content });

const SERVER = `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
export const createApp = (notes = []) => createServer(async (request, response) => {
  if (request.method === 'POST') notes.push(await json(request));
  response.end(request.url === '/' ? readFileSync('index.html') : JSON.stringify(notes));
});`;

/** What a model that does each task well would say, in the tasks' order. */
const SOLUTIONS = [
  { root: [write('hello.txt', 'hello\n')] },
  {
    root: [
      call('Read', { file_path: 'sum.mjs' }),
      call('Edit', { file_path: 'sum.mjs', old_string: '-', new_string: '+' }),
    ],
  },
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

test.each(TASKS.map((task, index) => [task.name, task, SOLUTIONS[index]]))(
  'the live task "%s" passes once it is done, and not before',
  async (_, task, solution) => {
    const replies = byAgent(solution);
    // Children are slower than the root, so that the root always ends its turn before their results come.
    const able = await setUp(async (turn) => {
      if (turn.agent !== 'root') await expect.poll(() => able.server.turnsOf('root').length % 2).toBe(0);
      return replies(turn);
    });
    expect((await attempt(task, able, able.modelFlags, 1)).unmet).toEqual([]);
    expect(Object.values(task.check(scratchFor(task.files), []))).toContain(false);
  },
);
