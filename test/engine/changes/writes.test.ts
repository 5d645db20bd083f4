import { execFile } from 'node:child_process';
import { chmodSync, closeSync, linkSync, openSync, readdirSync, renameSync, symlinkSync, writeSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { draftOf, replaceFile } from '../../../src/workspace/files/files';
import { byAgent, call, scratchFor, setUp } from '../../support/harness';
import { begin, change, finish, LINES, read, write } from '../../support/repository';
import { delegate, gate } from '../../support/scripts';

const patch = (...lines: string[]) =>
  call('apply_patch', { input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });
const inPlace = (world) => world.write({ 'a.txt': 'saved' });
const byRename = (world) => (world.write({ temp: 'saved' }), renameSync(world.path('temp'), world.path('a.txt')));
const both = [read('a.txt'), read('b.txt')];
const TWO_FILES = ['*** Update File: b.txt', '-b', '+B', '*** Update File: a.txt', '-two', '+TWO'];

test.each([
  ['an edit', { 'a.txt': LINES }, change('a.txt', 'two', 'TWO'), inPlace],
  ['an edit, by a rename,', { 'a.txt': LINES }, change('a.txt', 'two', 'TWO'), byRename],
  ['an edit of a hard-linked file', { 'a.txt': LINES, linked: '' }, change('a.txt', 'two', 'TWO'), inPlace],
  ['a creation', {}, [write('a.txt', 'new')], inPlace],
  ['a deletion', { 'a.txt': LINES }, [read('a.txt'), patch('*** Delete File: a.txt')], inPlace],
  ['a patch of two files', { 'a.txt': LINES }, [...both, patch(...TWO_FILES)], inPlace],
])('a save after the checks of %s survives, and nothing is recorded', async (_, files, calls, save) => {
  const going = gate(calls);
  const world = await begin(byAgent({ root: [going.reply] }), { budget: 0, files: { ...files, 'b.txt': 'b\n' } });
  if ('linked' in files) linkSync(world.path('a.txt'), world.path('~/twin'));
  world.run.subscribe(({ type }) => type === 'file.changing' && save(world));
  going.open();
  await world.run.settled();
  expect(world.results('root').at(-1).text).toContain('has changed since it was read');
  expect([world.read('a.txt'), world.read('b.txt'), world.run.receipt('a0').files]).toEqual(['saved', 'b\n', []]);
  expect(readdirSync(world.folder).filter((name) => name.startsWith('.'))).toEqual([]);
});

test('a save after the checks of an undo survives', async () => {
  let onCheck = () => {};
  const world = await finish(byAgent({ root: [change('a.txt', 'two', 'TWO')] }), {
    budget: 0,
    files: { 'a.txt': LINES },
    editor: { hasUnsavedEdits: () => (onCheck(), false) },
  });
  onCheck = () => inPlace(world);
  await expect(world.run.send({ type: 'undo', agent: 'a0' })).rejects.toThrow('has changed');
  expect(world.read('a.txt')).toBe('saved');
});

test('a save that opened the file before the rename, and writes after it, survives', async () => {
  const world = scratchFor({ a: 'old' });
  const editor = openSync(world.path('a'), 'r+');
  const replacing = replaceFile(world.path('a'), Buffer.from('new'), undefined, {
    bytes: Buffer.from('old'),
    graceMs: 200,
  });
  while (world.read('a') !== 'new') await new Promise(setImmediate);
  writeSync(editor, 'saved');
  closeSync(editor);
  await expect(replacing).rejects.toThrow('has changed');
  expect([world.read('a'), readdirSync(world.folder)]).toEqual(['saved', ['a']]);
});

test('of writers that expect one content, one succeeds', async () => {
  const world = scratchFor({ a: 'old' });
  const expected = { bytes: Buffer.from('old') };
  const outcomes = await Promise.allSettled(
    ['0', '1', '2', '3'].map((text) => replaceFile(world.path('a'), Buffer.from(text), undefined, expected)),
  );
  expect(outcomes.flatMap(({ status }, index) => (status === 'fulfilled' ? `${index}` : []))).toEqual([
    world.read('a'),
  ]);
});

test("a dead writer's lock, or a link in its place, is cleared", async () => {
  const left = `${process.pid}-000000000000-00000000`;
  const world = scratchFor({ [`other/${left}`]: '' });
  world.write({ [path.join(draftOf(world.path('a')), left)]: '' });
  symlinkSync(world.path('other'), draftOf(world.path('b')), 'junction');
  for (const name of ['a', 'b']) await replaceFile(world.path(name), Buffer.from('new'));
  expect([readdirSync(world.folder), readdirSync(world.path('other'))]).toEqual([['a', 'b', 'other'], [left]]);
});

test.runIf(process.platform === 'linux')('a full disk leaves a hard-linked file as it was', async () => {
  const world = await setUp(byAgent({ root: [[read('a'), write('a', 'new\n'.repeat(30_000))]] }));
  const disk = ['--dev-bind', '/', '/', '--size', '65536', '--tmpfs', world.folder, '--chdir', world.folder];
  const script = 'echo old > a; ln a twin; "$@" > /dev/null 2>&1; cat a twin; ls -A';
  const swarm = [process.execPath, path.resolve('dist/cli.js'), 'run', 'Go.', '--mode', 'edits', '--budget', '0'];
  const args = [...disk, 'sh', '-c', script, 'sh', ...swarm, ...world.modelFlags];
  const { stdout } = await promisify(execFile)('bwrap', args, { env: world.env });
  expect(world.server.turns.at(-1).results.at(-1)).toContain('ENOSPC');
  expect(stdout).toBe('old\nold\na\ntwin\n');
});

test('a read-only file is not edited, replaced, moved, deleted or merged into', async () => {
  const calls = [
    ...change('a.txt', 'two', 'TWO'),
    write('a.txt', 'new'),
    patch('*** Update File: a.txt', '*** Move to: b.txt'),
    patch('*** Delete File: a.txt'),
  ];
  const world = await begin(
    byAgent({
      root: [[delegate('direct'), delegate('apart', { isolation: 'worktree' })]],
      direct: [calls],
      apart: [call('Bash', { command: 'chmod u+w a.txt; echo more >> a.txt' })],
    }),
    { files: { 'a.txt': LINES }, prepare: ({ path: pathOf }) => chmodSync(pathOf('a.txt'), 0o444) },
  );
  await world.until('direct', 'done');
  await world.until('apart', 'blocked');
  const texts = [...world.results('direct').slice(1), world.ending('apart')].map(({ text }) => text);
  expect(texts).toEqual(Array(5).fill(expect.stringContaining('a.txt is read-only')));
  expect(world.read('a.txt')).toBe(LINES);
});

test('undo waits for a file that was made read-only', async () => {
  const world = await finish(byAgent({ root: [change('a.txt', 'two', 'TWO')] }), {
    budget: 0,
    files: { 'a.txt': LINES },
  });
  chmodSync(world.path('a.txt'), 0o444);
  await expect(world.run.send({ type: 'undo', agent: 'a0' })).rejects.toThrow('a.txt is read-only');
});
