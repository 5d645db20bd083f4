import { chmodSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parsePatch } from '../../../src/protocol/tools/patch';
import { applyHunks } from '../../../src/tools/editing/apply-hunks';
import { act, bash, cast, read, rule } from '../../support/acting';
import { call } from '../../support/harness';
import { needsPosix } from '../../support/platform';

const text = (...lines: string[]) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');
const patch = (...lines: string[]) => call('apply_patch', { input: text(...lines) });
const applied = (before: string, hunks: string) =>
  applyHunks(before, parsePatch(text('*** Update File: a', hunks))[0].hunks);
const UPDATE = ['*** Update File: a', '-one', '+ONE'];
const TWINS = 'class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n';

describe('hunks', () => {
  test.each([
    ['nested anchors', TWINS, '@@ class B\n@@ def f():\n-    x\n+    y', TWINS.replace(/x\n$/, 'y\n')],
    ['an anchor that is context too', 'a\nb\n', '@@ a\n a\n-b\n+c', 'a\nc\n'],
    ['a repeated anchor', 'f\na\nb\n', '@@ f\n-a\n+A\n@@ f\n-b\n+B', 'f\nA\nB\n'],
    ['equal lines in order', 'x\nx\n', '@@\n-x\n+1\n@@\n-x\n+2', '1\n2\n'],
    ['End of File', 'x\ny\nx\n', '@@\n-x\n+z\n*** End of File', 'x\ny\nz\n'],
    ['a unified header', 'x\ny\nx\n', '@@ -3,1 +3,1 @@\n-x\n+z', 'x\ny\nz\n'],
    ['an insertion at the end', 'a\n', '@@\n+b', 'a\nb\n'],
    ['an insertion below an anchor', 'a\nc\n', '@@ a\n+b', 'a\nb\nc\n'],
    ['an empty file', '', '+a', 'a\n'],
    ['empty context, with no space', 'a\n\nb\n', ' a\n\n-b\n+c\n', 'a\n\nc\n'],
    ['an empty line after the last', 'a\n', '-a\n+b\n ', 'b\n'],
    ['spaces at the end of context', 'a \t\nb\n', ' a\n-b\n+c', 'a \t\nc\n'],
    ['mixed line ends', 'a\r\nb\r\nc\nd\n', '-a\n+A\n b\n c\n+C', 'A\r\nb\r\nc\nC\nd\n'],
    ['no final line end', 'a\r\nb', ' b\n+c', 'a\r\nb\r\nc'],
  ])('apply with %s', (_, before, hunks, after) => {
    expect(applied(before, hunks)).toBe(after);
  });

  test.each([
    [TWINS, '-    x\n+    y', 'fits at line 3 and at line 6'],
    ['a\nb\n', '-b\n+B\n@@\n-a\n+A', 'hunk 2 is at line 1, which is above its @@ line or the hunk before'],
    ['a\nb\n', '-a\n+A\n*** End of File', 'not at the end'],
    [TWINS, '@@ class C:\n-    x', /after @@ in hunk 1 is not in the file.*class A:/s],
    ['if a:\n\tgo()\n', ' if a:\n-    go()', 'has a tab where you have 4 spaces'],
    ['a\n', '-a\nb', 'Line 4 of the patch is "b"'],
  ])('are refused: %#', (before, hunks, problem) => {
    expect(() => applied(before, hunks)).toThrow(problem);
  });

  test('of a patch that was cut off are refused', () => {
    expect(() => parsePatch('*** Begin Patch\n*** Add File: a\n+half')).toThrow('*** End Patch');
  });
});

test('a patch adds, updates, moves and deletes, and is listed, undone and redone as a whole', async () => {
  needsPosix('modes');
  const files = { a: '\uFEFFone\r\ntwo\r\n', 'run.sh': 'echo 1\n', 'old.sh': 'gone\n' };
  const all = patch(
    ...UPDATE,
    ...['*** Add File: new/b', '+b', '*** Delete File: old.sh'],
    ...['*** Update File: run.sh', '*** Move to: bin/run.sh', '@@', '-echo 1', '+echo 2'],
  );
  const before = ({ path }) => ['run.sh', 'old.sh'].forEach((name) => chmodSync(path(name), 0o750));
  const world = await act([[...Object.keys(files).map((name) => read(name)), all]], { files, before });
  const { run, path, exists, events } = world;
  const runs = (name: string) => Boolean(statSync(path(name)).mode & 0o100);
  const expectPatched = () => {
    expect(['a', 'new/b', 'bin/run.sh'].map(world.read)).toEqual(['\uFEFFONE\r\ntwo\r\n', 'b\n', 'echo 2\n']);
    expect([exists('run.sh'), exists('old.sh'), runs('bin/run.sh')]).toEqual([false, false, true]);
  };
  expectPatched();
  expect(statSync(path('bin/run.sh')).mode & 0o777).toBe(0o750);
  expect(world.results.at(-1).change.diff).toContain('--- old.sh\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-gone');
  const { receipt } = events.findLast((event) => event.type === 'agent.ended');
  expect(receipt.files.map((file) => file.path)).toEqual(['a', 'new/b', 'old.sh', 'run.sh', 'bin/run.sh']);
  const agent = world.agent('root').id;
  expect(await run.changes(agent, true)).toContainEqual(
    expect.objectContaining({ path: path('old.sh'), after: undefined, removed: 1 }),
  );

  await run.send({ type: 'undo', agent });
  expect(Object.keys(files).map(world.read)).toEqual(Object.values(files));
  expect([exists('new'), exists('bin'), runs('run.sh'), runs('old.sh')]).toEqual([false, false, true, true]);
  await run.send({ type: 'redo', agent });
  expectPatched();
});

test('a patch of which one part fails changes nothing', async () => {
  const failing: [string[], string][] = [
    [['*** Update File: b', '-nope'], 'not in the file'],
    [['*** Delete File: unread'], 'have not read it'],
    [['*** Add File: unread', '+x'], 'have not read it'],
    [['*** Update File: b', '*** Move to: a'], 'a exists'],
    [['*** Delete File: link'], 'symbolic link'],
    [['*** Delete File: nowhere'], 'does not exist'],
    [['*** Add File: denied/x', '+x'], 'Permission denied'],
    [['*** Update File: b', '*** Move to: ../out'], 'outside the workspace'],
    // Only writing finds that c is then no folder.
    [['*** Delete File: b', '*** Add File: c', '+c', '*** Add File: c/d', '+d'], 'project/c'],
  ];
  const world = await act([[read('a'), read('b'), ...failing.map(([lines]) => patch(...UPDATE, ...lines))]], {
    files: { a: 'one\n', b: 'b\n', unread: 'u\n' },
    agents: { root: { rules: [rule('write', 'denied/**', 'deny')] } },
    before: ({ path }) => symlinkSync('b', path('link')),
  });
  expect(world.texts.slice(2)).toEqual(failing.map(([, problem]) => expect.stringContaining(problem)));
  expect([...['a', 'b', 'unread'].map(world.read), world.exists('c')]).toEqual(['one\n', 'b\n', 'u\n', false]);
  expect(world.events.filter((event) => event.type === 'file.changed')).toEqual([]);
});

test('a patch may come bare, or as a command', async () => {
  const add = (name: string) => text(`*** Add File: ${name}`, "+it's $HOME `pwd`");
  const calls = [
    call('apply_patch', add('bare')),
    call('apply_patch', JSON.stringify(add('quoted'))),
    call('applyPatch', { patchText: add('named') }),
    bash(`apply_patch <<'EOF'\n${add('here')}\nEOF\n`),
    bash(`cd deep && apply_patch <<PATCH\n${add('moved')}\nPATCH`, { workdir: 'sub' }),
    call('shell', { command: ['apply_patch', add('listed')] }),
    call('shell', { command: ['bash', '-lc', `apply_patch <<"EOF"\n${add('wrapped')}\nEOF`] }),
    bash(`apply_patch <<'EOF'\n${add('never')}\nEOF\ntouch ran`),
  ];
  const world = await act([calls], { mode: 'edits' });
  const names = ['bare', 'quoted', 'named', 'here', 'sub/deep/moved', 'listed', 'wrapped'];
  expect(names.map(world.read)).toEqual(names.map(() => "it's $HOME `pwd`\n"));
  expect(world.texts.at(-1)).toMatch(/Nothing was run/);
});

test('a patch needs Edit, and Write to add a file', async () => {
  const asCommand = bash(`apply_patch <<'EOF'\n${text(...UPDATE)}\nEOF`);
  const calls = [[read('a'), patch('*** Add File: b', '+b'), asCommand]];
  const having = (...tools: string[]) => act(calls, { files: { a: 'one\n' }, agents: { root: { tools } } });
  const [editor, writer] = [await having('Read', 'Edit', 'Bash'), await having('Read', 'Write', 'Bash')];
  expect(editor.texts[1]).toMatch(/without the tool Write/);
  expect(writer.texts.slice(1)).toEqual([expect.stringMatching(/do not have/), expect.stringMatching(/tool Edit/)]);
  expect([editor.read('a'), writer.read('a'), editor.exists('b')]).toEqual(['ONE\n', 'one\n', false]);
});

test('a patch keeps to the files that its agent was given', async () => {
  const kid = [[read('a'), read('mine/m'), patch('*** Delete File: mine/m', '*** Delete File: a')]];
  const root = [call('DelegateTask', { task: 'Go.', name: 'kid', agent: 'kid', files: ['mine'] })];
  const world = await cast({ root, kid }, { mode: 'auto', files: { a: '', 'mine/m': '' }, agents: { kid: {} } });
  await world.run.settled();
  expect(world.results('kid')[2].text).toMatch(/a is outside the files/);
  expect(world.exists('mine/m')).toBe(true);
});

test('one card shows the whole patch, and a file that changes meanwhile stops it', async () => {
  const root = [[read('a'), patch('*** Add File: b', '+b', ...UPDATE)]];
  const world = await cast({ root }, { files: { a: 'one\n' } });
  await expect.poll(() => world.prompts().length).toBe(1);
  world.write({ a: 'one\nmine\n' });
  const card = await world.answer({ kind: 'once' });
  await world.run.settled();
  expect(card).toMatchObject({ verb: 'edit', target: 'b, a', diff: expect.stringMatching(/\+b\n.*\+ONE/s) });
  expect([world.read('a'), world.exists('b')]).toEqual(['one\nmine\n', false]);
});

test.each([
  ['gpt-5.1', true],
  ['openai/gpt-6-mini', true],
  ['codex-mini-latest', true],
  ['gpt-4.1', false],
  ['gpt-35-turbo', false],
  ['gpt-oss-120b', false],
])('%s is offered apply_patch in place of Edit: %s', async (name, patches) => {
  const calls = [[read('a'), call('Edit', { file_path: 'a', old_string: 'x', new_string: 'one' }), patch(...UPDATE)]];
  const world = await act(calls, { files: { a: 'x\n' }, config: { model: `custom/${name}` } });
  const offered = world.server.turnsOf('root')[0].tools.filter((tool) => /edit|patch|^LS/i.test(tool));
  expect(offered).toEqual([patches ? 'apply_patch' : 'Edit']);
  expect(world.read('a')).toBe('ONE\n');
});

describe('MultiEdit', () => {
  const multi = (...edits: object[]) => call('MultiEdit', { file_path: 'a', edits });
  const step = (old_string: string, new_string: string, more = {}) => ({ old_string, new_string, ...more });

  test('makes each edit to the result of the last, or none', async () => {
    const calls = [
      multi(step('x', 'y', { replace_all: 'true' }), step('nope', '')),
      multi(step('x', 'y', { replace_all: true }), step('y\ny', 'z\n!')),
    ];
    const world = await act([[read('a'), ...calls]], { files: { a: '\uFEFFx\r\nx\r\n' } });
    expect(world.texts[1]).toMatch(/^Nothing was changed. Edit 2 of 2: old_string is not in the file/);
    expect(world.read('a')).toBe('\uFEFFz\r\n!\r\n');
    expect(world.events.filter((event) => event.type === 'file.changed')).toHaveLength(1);
  });

  test('creates a file from an empty old_string, and takes a file for each edit', async () => {
    const replacements = [
      { filePath: 'a', oldString: 'A', newString: 'B', explanation: 'Why.' },
      { filePath: 'latin', oldString: 'x', newString: 'y' },
    ];
    const calls = [
      multi(step('', 'a\n'), step('a', 'A')),
      multi(step('', 'again')),
      read('latin'),
      call('multi_replace_string_in_file', { replacements }),
    ];
    const world = await act([calls], { files: { latin: Buffer.from('é x', 'latin1') } });
    expect(world.texts[1]).toMatch(/old_string is empty/);
    expect([world.read('a'), readFileSync(world.path('latin'), 'latin1')]).toEqual(['B\n', 'é y']);
  });
});
