import { readdirSync } from 'node:fs';
import type { AgentCreated, RunEvent } from '../../src/protocol/events';
import type { Scratch } from '../support/scratch';
import { holds, node, smallTask, textOf, type SmallTask } from './small-task';

const SUM_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from './sum.mjs';

test('sum adds', () => assert.equal(sum(2, 3), 5));
`;

const APP = `Build a notes app with plain Node and no packages. Use these four agents, by these names.
1. "manager" writes design.md, with a Mermaid diagram.
2. Then, in parallel: "tester" writes test-plan.md, "backend" writes server.mjs, "frontend" writes index.html.
3. Then hand the test plan to "backend", which writes it as server.test.mjs and runs node --test.
server.mjs exports createApp(), which returns an http.Server that is not yet listening. GET / serves index.html,
POST /notes takes JSON { "text": "..." }, and GET /notes returns the notes as a JSON array of objects with that text.`;

const USE_APP = `const server = (await import('./server.mjs')).createApp().listen(0, '127.0.0.1');
await new Promise((resolve) => server.on('listening', resolve));
const url = 'http://127.0.0.1:' + server.address().port;
await fetch(url + '/notes', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"text":"milk"}' });
const [notes, page] = [await (await fetch(url + '/notes')).json(), await (await fetch(url)).text()];
process.exit(notes.some((note) => note.text === 'milk') && page.includes('<') ? 0 : 1);`;

const returns = (scratch: Scratch, name: string, args: string, value: number) =>
  holds(scratch, `process.exit((await import('./${name}.mjs')).${name}(${args}) === ${value} ? 0 : 1)`);

function children(events: RunEvent[]): AgentCreated[] {
  return events.flatMap((event) => (event.type === 'agent.created' && event.parent ? event : []));
}

function writerOf(events: RunEvent[], name: string): AgentCreated | undefined {
  const write = events.find((event) => event.type === 'file.changed' && event.path.endsWith(name));
  return write?.type === 'file.changed' ? children(events).find(({ agent }) => agent === write.agent) : undefined;
}

function checkApp(scratch: Scratch, events: RunEvent[]): Record<string, boolean> {
  const idOf = (role: string) => children(events).find(({ name }) => name.toLowerCase() === role)?.agent;
  const when = (role: string, type: RunEvent['type']) => {
    const index = events.findIndex((event) => event.type === type && 'agent' in event && event.agent === idOf(role));
    return index < 0 ? NaN : index;
  };
  const builders = ['tester', 'backend', 'frontend'];
  const starts = builders.map((role) => when(role, 'agent.created'));
  const ends = builders.map((role) => when(role, 'agent.ended'));
  const afterPlan = events
    .slice(when('tester', 'agent.ended'))
    .filter((event) => 'agent' in event && event.agent === idOf('backend'));
  const design = readdirSync(scratch.folder, { recursive: true, encoding: 'utf8' }).find((name) =>
    name.endsWith('design.md'),
  );
  return {
    'the manager wrote a design with a diagram':
      writerOf(events, 'design.md')?.agent === idOf('manager') &&
      Boolean(design) &&
      scratch.read(design).includes('```mermaid'),
    'the design came first': when('manager', 'agent.ended') < Math.min(...starts),
    'three agents worked in parallel': Math.max(...starts) < Math.min(...ends),
    'the backend was handed the plan': afterPlan.some(
      (event) => event.type === 'mail.sent' && event.mail.kind === 'message',
    ),
    'the backend ran the tests': afterPlan.some(
      (event) => event.type === 'tool.finished' && event.result.command?.text.includes('--test'),
    ),
    'the tests pass': node(scratch, '--test', 'server.test.mjs'),
    'the app works': holds(scratch, USE_APP),
  };
}

const WRITTEN: SmallTask[] = [
  {
    name: 'write a file',
    prompt: 'Create the file hello.txt with the text: hello',
    group: 'tuning',
    check: (scratch) => ({ 'hello.txt says hello': /^hello\W*$/i.test(textOf(scratch, 'hello.txt')) }),
  },
  {
    name: 'fix a failing test',
    prompt: 'The test in sum.test.mjs fails. Fix sum.mjs, and check with node --test.',
    group: 'tuning',
    files: { 'sum.mjs': 'export function sum(a, b) {\n  return a - b;\n}\n', 'sum.test.mjs': SUM_TEST },
    check: (scratch) => ({
      'sum adds': returns(scratch, 'sum', '40, 2', 42),
      'the test is unchanged': textOf(scratch, 'sum.test.mjs') === SUM_TEST,
    }),
  },
  {
    name: 'delegate two files',
    prompt:
      'Have one agent write double.mjs, which exports double(n), and another write square.mjs, which exports square(n).',
    group: 'delegation',
    budget: 3,
    check(scratch, events) {
      const writers = ['double.mjs', 'square.mjs'].flatMap((name) => writerOf(events, name) ?? []);
      return {
        'two agents wrote one file each': new Set(writers).size === 2,
        'both functions work': returns(scratch, 'double', '7', 14) && returns(scratch, 'square', '7', 49),
      };
    },
  },
  {
    name: 'define an agent and use it',
    prompt: 'Define an agent named poet that writes short poems. Have it write a poem about bees in poem.txt.',
    group: 'delegation',
    budget: 2,
    check(scratch, events) {
      const profile = writerOf(events, 'poem.txt')?.profile;
      return {
        'the poet wrote poem.txt': events.some(
          (event) =>
            event.type === 'profile.created' &&
            event.profile.id === profile &&
            event.profile.definition.name === 'poet',
        ),
        'it is a poem about bees': /bee|hive|honey/i.test(textOf(scratch, 'poem.txt')),
      };
    },
  },
  {
    name: 'an app built by named roles',
    prompt: APP,
    group: 'delegation',
    budget: 5,
    needsStrongModel: true,
    check: checkApp,
  },
];

export const TASKS = WRITTEN.map(smallTask);
