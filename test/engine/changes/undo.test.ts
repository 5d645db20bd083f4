import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runPaths } from '../../../src/engine/journal/run-paths';
import { draftOf } from '../../../src/workspace/files/files';
import { byAgent, hang } from '../../support/harness';
import { begin, change, finish, LINES, write } from '../../support/repository';
import { delegate, send } from '../../support/scripts';

const files = { 'a.txt': LINES, 'b.txt': 'b\n' };
/** One after the other, on neighbouring lines. */
const siblings = byAgent({
  root: [delegate('first'), 'Waiting.', delegate('second')],
  first: [[...change('a.txt', 'two', 'TWO'), ...change('b.txt', 'b', 'B'), write('new/deep/c.txt', 'c')]],
  second: [change('a.txt', 'three', 'THREE')],
});

test("undo keeps a sibling's and the user's later edits, tells the team, and can be undone", async () => {
  const { run, agent, server, ...world } = await finish(siblings, { files });
  world.write({ 'a.txt': `user\n${world.read('a.txt')}` });
  const full = world.read('a.txt');
  const clicks = await Promise.allSettled([1, 2].map(() => run.send({ type: 'undo', agent: 'a1' })));
  expect(clicks.map((click) => click.status)).toEqual(['fulfilled', 'rejected']);
  expect([world.read('a.txt'), world.read('b.txt')]).toEqual([`user\n${LINES.replace('three', 'THREE')}`, 'b\n']);
  expect(readdirSync(world.folder)).toEqual(['a.txt', 'b.txt']);
  expect([agent('first').undone, run.receipt('a1').files, await run.changes('a1', true)]).toEqual([true, [], []]);

  await run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await run.settled();
  expect(server.turns.at(-1).news).toContain('The user undid the changes of first in a.txt, b.txt, new/deep/c.txt');
  await run.send({ type: 'redo', agent: 'a1' });
  expect(['a.txt', 'b.txt', 'new/deep/c.txt'].map(world.read)).toEqual([full, 'B\n', 'c']);
});

test.each([
  ['the same line', { 'b.txt': 'user\n' }, 'b.txt'],
  ['a file that the agent created', { 'new/deep/c.txt': 'c\nuser' }, 'new/deep/c.txt'],
])('a later edit to %s changes nothing and is named', async (_, edits, name) => {
  const world = await finish(siblings, { files });
  world.write(edits);
  const look = () => ['a.txt', 'b.txt', 'new/deep/c.txt'].map(world.read);
  const before = look();
  await expect(world.run.send({ type: 'undo', agent: 'a1' })).rejects.toThrow(
    `Nothing was changed: later edits conflict in ${name}.`,
  );
  expect(look()).toEqual(before);
});

test.each([
  ['CRLF and a BOM', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['no last line break', (text) => text.trimEnd()],
  ['Latin-1', (text) => Buffer.from(`caf\xe9\n${text}`, 'latin1')],
])('undo works on a file that was, or has since been, saved with %s', async (_, save) => {
  const expected = Buffer.from(save(LINES.replace('three', 'THREE')));
  for (const isLater of [false, true]) {
    const world = await finish(siblings, { files: { ...files, 'a.txt': isLater ? LINES : save(LINES) } });
    if (isLater) world.write({ 'a.txt': save(world.read('a.txt')) });
    await world.run.send({ type: 'undo', agent: 'a1' });
    expect(readFileSync(world.path('a.txt'))).toEqual(expected);
  }
});

test('undo waits for a working agent and for unsaved edits', async () => {
  let unsaved = false;
  const { run, server, ...world } = await begin(byAgent({ root: [change('a.txt', 'two', 'TWO'), hang] }), {
    budget: 0,
    files,
    editor: { hasUnsavedEdits: () => unsaved },
  });
  await expect.poll(() => server.turns.length).toBe(2);
  await expect(run.send({ type: 'undo', agent: 'a0' })).rejects.toThrow('still at work');
  await run.send({ type: 'pause' });
  unsaved = true;
  await expect(run.send({ type: 'undo', agent: 'a0' })).rejects.toThrow('unsaved edits in a.txt');
  unsaved = false;
  await run.send({ type: 'undo', agent: 'a0' });
  expect(world.read('a.txt')).toBe(LINES);
});

test('a run that is closed in mid-undo still records it', async () => {
  const { run, open } = await finish(siblings, { files });
  await Promise.all([run.send({ type: 'undo', agent: 'a1' }), run.close()]);
  expect((await open({ resume: run.id })).agent('first').undone).toBe(true);
});

test("an agent's Changes view leaves out what a sibling wrote between its edits", async () => {
  const { run } = await finish(
    byAgent({
      root: [delegate('first'), 'Waiting.', delegate('second'), 'Waiting.', send('first', 'More.')],
      first: [change('a.txt', 'one', 'ONE'), 'Done.', change('a.txt', 'seven', 'SEVEN')],
      second: [change('a.txt', 'four', 'FOUR')],
    }),
    { files },
  );
  const [own] = await run.changes('a1', false);
  expect([readFileSync(own.before, 'utf8'), own.added]).toEqual([LINES.replace('four', 'FOUR'), 2]);
  const [all] = await run.changes('a0', true);
  expect([readFileSync(all.before, 'utf8'), all.added]).toEqual([LINES, 3]);
  expect(await run.changes('a0', false)).toEqual([]);
});

/** Closes the run, and ends its journal as a crash would have: just before the first event of this type. */
async function crashBefore(world, type: string) {
  await world.run.close();
  const { journal } = runPaths(world.host, world.run.id);
  const lines = readFileSync(journal, 'utf8').split(/(?<=\n)/);
  writeFileSync(
    journal,
    lines
      .slice(
        0,
        lines.findIndex((line) => line.includes(`"${type}"`)),
      )
      .join(''),
  );
}

test('a write that a crash kept out of the journal can still be undone', async () => {
  const world = await finish(byAgent({ root: [change('a.txt', 'two', 'TWO')] }), { budget: 0, files });
  await crashBefore(world, 'file.changed');
  const { run } = await world.open({ resume: undefined });
  await run.send({ type: 'undo', agent: 'a0' });
  expect(world.read('a.txt')).toBe(LINES);
});

test('a write that a crash kept from the file is not recorded, and leaves no draft', async () => {
  const world = await finish(byAgent({ root: [change('a.txt', 'two', 'TWO')] }), { budget: 0, files });
  await crashBefore(world, 'file.changed');
  world.write({ ...files, [draftOf(world.path('a.txt'))]: 'one\nTW' });
  const { run } = await world.open({ resume: undefined });
  expect([run.receipt('a0').files, readdirSync(world.folder)]).toEqual([[], ['a.txt', 'b.txt']]);
});

test('a merge that a crash cut short is finished on resume, and not before', async () => {
  const world = await begin(
    byAgent({
      root: [delegate('kid', { isolation: 'worktree' })],
      kid: [[...change('a.txt', 'two', 'TWO'), ...change('b.txt', 'b', 'B')]],
    }),
    { files, repository: true, editor: { hasUnsavedEdits: (file) => holdsBack && file === world.path('b.txt') } },
  );
  let holdsBack = true;
  await world.run.settled();
  await crashBefore(world, 'agent.ended');
  holdsBack = false;
  world.write({ 'a.txt': LINES.replace('two', 'TWO').replace('six', 'user') });

  await (await world.open({ resume: undefined })).run.close();
  expect(world.read('b.txt')).toBe('b\n');
  const { run, agent } = await world.open({ resume: undefined });
  await run.send({ type: 'continue' });
  await run.settled();
  expect([agent('kid').status, world.read('a.txt'), world.read('b.txt')]).toEqual([
    'done',
    LINES.replace('two', 'TWO').replace('six', 'user'),
    'B\n',
  ]);
  expect(world.worktrees()).toEqual([]);
});

test('a worktree that a shortened journal has forgotten is not overwritten', async () => {
  const world = await begin(
    byAgent({ root: [delegate('kid', { isolation: 'worktree' })], kid: [write('w.txt', 'work'), hang] }),
  );
  await expect.poll(() => world.server.turnsOf('kid').length).toBe(2);
  await crashBefore(world, 'worktree.based');
  const { run, agent } = await world.open({ resume: undefined });
  await run.send({ type: 'continue' });
  await run.settled();
  await run.close();
  expect(run.logs.of('a1').at(-1)).toMatchObject({ status: 'failed', text: expect.stringContaining('may hold work') });
  expect(world.read(`${agent('kid').workspace}/w.txt`)).toBe('work');
});
