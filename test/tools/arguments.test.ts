import { expect, test } from 'vitest';
import { z } from 'zod';
import { submitResult } from '../../src/tools/submit-result';
import { defineTool, unlisted } from '../../src/tools/tool';
import { act } from '../support/acting';
import { call } from '../support/harness';

const tool = defineTool({
  name: 'Edit',
  description: '',
  schema: z.object({
    file_path: z.string().optional(),
    limit: z.int().optional(),
    all: z.boolean().optional(),
    files: z.array(z.string()).optional(),
    notes: z.array(z.string()).optional(),
    steps: z.array(z.object({ state: z.enum(['in_progress', 'done']), rank: unlisted(z.int()) })).optional(),
    '-C': unlisted(z.int()),
  }),
  aliases: { state: ['status'] },
  harmless: ['active_form'],
  prepare: (input) => input,
});

test.each([
  [{ filePath: 'a', description: 'why', other: null }, { file_path: 'a' }],
  [{ path: 'a', target_file: 'a' }, { file_path: 'a' }],
  ['{"path": "1"}', { file_path: '1' }],
  [
    { limit: ' 12', all: 'False', '-C': '2' },
    { limit: 12, all: false, '-C': 2 },
  ],
  [{ limit: '', all: 'null' }, {}],
  [
    { files: '["a, b"]', notes: "['c', 'd']" },
    { files: ['a, b'], notes: ['c', 'd'] },
  ],
  [
    { files: '[id]/*.{ts,tsx}, b', notes: 'one, whole' },
    { files: ['[id]/*.{ts,tsx}', 'b'], notes: ['one, whole'] },
  ],
  [
    { steps: '[{"status": "In Progress", "rank": "3", "activeForm": "Working"}]' },
    { steps: [{ state: 'in_progress', rank: 3 }] },
  ],
  [{ steps: { state: 'done', rank: null } }, { steps: [{ state: 'done' }] }],
])('reads %j', (given, read) => {
  expect(tool.prepare(given)).toEqual(read);
});

test.each([
  [{ file_path: 'a', append: false }, 'no parameter append'],
  [{ steps: [{ state: 'done' }, { state: 'done', owner: 'me' }] }, 'no parameter steps[1].owner'],
  [{ '-c': 1 }, 'no parameter -c'],
  [JSON.parse('{"__proto__": {"limit": 1}, "constructor": 1}'), 'no parameter constructor'],
  [{ file_path: 'a', path: 'b' }, 'file_path and path are one parameter'],
  [{ limit: '10 lines' }, 'limit'],
  [{ all: 'maybe' }, 'all'],
  [{ files: '["a", "b' }, 'files'],
])('refuses %j', (given, problem) => {
  expect(() => tool.prepare(given)).toThrow(problem);
});

test('an unlisted parameter is not advertised, at any depth', () => {
  expect(JSON.stringify(tool.spec)).toContain('"state"');
  expect(JSON.stringify(tool.spec)).not.toMatch(/rank|-C|unlisted/);
});

test('a call with an unknown argument does nothing', async () => {
  const world = await act([call('write_file', { path: 'a', content: 'x', mode: 'append' })]);
  expect(world.texts[0]).toMatch(/nothing was done.*no parameter mode/s);
  expect(world.exists('a')).toBe(false);
});

test('a ticket may come with a description and labels', async () => {
  const received = [];
  const tickets = [{ title: 'One', description: 'Do it.', labels: ['ui', 'role:gate'], blocked_by: null }];
  const submit = submitResult(async (result) => void received.push(...result.tickets));
  await submit.prepare({ verdict: 'PASS', summary: 'Done.', tickets }).run();
  expect(received).toEqual([{ title: 'One', body: 'Do it.', role: 'gate', blocked_by: [] }]);
  expect(JSON.stringify(submit.spec)).toMatch(/"role":\{[^}]*"enum"/);
});
