import { mkdirSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { bash } from '../../support/acting';
import { byAgent, setUp } from '../../support/harness';
import { needSandbox, tryWriting, WRITER, written } from './support';

beforeEach(needSandbox);

async function review(replies, files, before?) {
  const world = await setUp(byAgent({ root: replies }), { files: { ...WRITER, ...files }, attended: false });
  before?.(world);
  world.commitAll();
  const { run, results } = await world.open({ task: '@reviewer review', mode: 'auto' });
  await run.settled();
  return { ...world, texts: results('root').map(({ text }) => text) };
}

test('the reviewer runs Vitest, which writes below node_modules, and the checkout stays as it was', async () => {
  const files = {
    '.gitignore': 'node_modules\n',
    'packages/app/node_modules/one/index.js': '',
    'packages/app/vitest.config.mjs': 'export default { test: { globals: true } };',
    'packages/app/a.test.mjs': "test('adds', () => expect(1 + 1).toBe(2));",
  };
  const lines = [
    bash(`cd packages/app && NO_COLOR=1 node ${resolve('node_modules/vitest/vitest.mjs')} run 2>&1 | tail`),
    tryWriting(['new', 'packages/app/a.test.mjs', 'packages/app/node_modules/one/index.js', '.git/HEAD']),
    bash('git commit --allow-empty -m no'),
    tryWriting(['new'], '', { unsandboxed: true }),
  ];
  const { texts, git } = await review(lines, files);
  expect(texts[0]).toMatch(/Tests +1 passed[^]*Exit code 0/);
  expect(written(texts[1])).toEqual([]);
  expect(texts[2]).toContain('copy it to $TMPDIR');
  expect(texts[3]).toContain('Permission denied');
  expect([git('status', '--porcelain'), git('log', '--format=%s')]).toEqual(['', 'Start']);
});

test('the reviewer writes in its temp folder, by variable and by name', async () => {
  const { texts } = await review(
    [
      bash('cp -r . "$TMPDIR/copy" && mkdir -p "$CARGO_TARGET_DIR" && echo "$TMPDIR"'),
      ({ news }) => bash(`cd ${/\/\S*swarm-[^\s]*/.exec(news)[0]}/copy && echo built > out && cat out`),
    ],
    {},
  );
  expect(texts[1]).toBe('built\n[Exit code 0.]');
});

test('a link in the repository does not make its target a cache', async () => {
  const lines = [tryWriting(['node_modules/.cache/a', 'app/node_modules/.cache/a'])];
  const { texts } = await review(lines, { 'app/keep': '', '~/node_modules/keep': '' }, ({ path }) => {
    mkdirSync(path('node_modules'));
    symlinkSync(path('app'), path('node_modules/.cache'));
    symlinkSync(path('~/node_modules'), path('app/node_modules'));
  });
  expect(written(texts[0])).toEqual([]);
});

test.each(['ask', 'edits'])('in %s mode, a command that the user approves is read-only too', async (mode) => {
  const world = await setUp(byAgent({ root: [tryWriting(['new', '../tmp/a'])] }), { files: WRITER });
  const { run, results, answer } = await world.open({ task: '@reviewer review', mode });
  await answer({ kind: 'once' });
  await run.settled();
  expect(written(results('root')[0].text)).toEqual(['../tmp/a']);
});
