import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fileMarks } from '../../../src/engine';
import { deleteRun, listRuns } from '../../../src/engine/history';
import { rerun, undoRerun } from '../../../src/engine/rerun/rerun';
import { draftOf } from '../../../src/protocol/changes/rerun';
import { cast, NO_SANDBOX } from '../../support/acting';
import { call, hang } from '../../support/harness';
import { needsPosix } from '../../support/platform';
import { bash, delegate, edit, gate, read, write } from '../../support/scripts';

const MENU = 'soup 4\n\nbread 2\n\nsalad 5\n\ncake 3\n';
const files = { 'menu.txt': MENU, 'note.txt': 'no nuts\n' };
const WAIT = call('Wait');
const FOLLOW_UP = { agent: 'a0', ordinal: 1 };
const GOAL = { agent: 'a0', ordinal: 0 };

const usageOf = (run) => run.state.agents.get('a0').subtreeUsage;
const lastRequest = ({ server }) => JSON.stringify(server.turns.at(-1).body.messages);

async function again(run, address, text, previews = []) {
  const next = await rerun(run, address, text, async (preview) => void previews.push(preview));
  onTestFinished(() => next.close());
  return next;
}

/** A run that has changed the soup for its goal, then the cake and a new file for a follow-up. */
async function twoRounds() {
  const ifOld = (reply) => (turn) =>
    JSON.stringify(turn.body.messages).includes('Now the cake') ? reply : 'Nothing to do.';
  const world = await cast(
    {
      root: [
        read('menu.txt'),
        ifGoal(edit('menu.txt', 'soup 4', 'soup 7')),
        'Soup done.',
        ifOld([edit('menu.txt', 'cake 3', 'cake 9'), write('prices/new.txt')]),
        'Cake done.',
      ],
    },
    { files, mode: 'auto' },
  );
  await world.run.settled();
  const attachments = [path.join(world.folder, 'note.txt')];
  await world.run.send({ type: 'message', agent: 'a0', text: 'Now the cake', attachments });
  await world.run.settled();
  const save = (from, to) =>
    writeFileSync(path.join(world.folder, 'menu.txt'), world.read('menu.txt').replace(from, to));
  return { ...world, save };
}

const ifGoal = (reply) => (turn) =>
  JSON.stringify(turn.body.messages).includes('Do the job') ? reply : 'Another goal.';

test('a hunk that was undone after the message is back in the rerun, and on record', async () => {
  const edits = [edit('menu.txt', 'soup 4', 'soup 7'), edit('menu.txt', 'cake 3', 'cake 9')];
  const { run, ...world } = await cast({ root: [[read('menu.txt'), ...edits]] }, { files, mode: 'auto' });
  await run.settled();
  await run.send({ type: 'message', agent: 'a0', text: 'Thanks.' });
  await run.settled();
  const [full, [{ path, before, after }]] = [world.read('menu.txt'), await run.changes('a0', true)];
  const hunk = { before, after, side: 'after', first: 1, last: 1 };
  await run.send({ type: 'undo', agent: 'a0', files: [path], hunk });
  await (await again(run, FOLLOW_UP, 'Once more.')).settled();
  expect([world.read('menu.txt'), run.receipt('a0').files]).toEqual([
    full,
    [{ path: 'menu.txt', added: 2, removed: 2 }],
  ]);
});

test('a follow-up runs again after a reload, on the files and the memory of that moment', async () => {
  const world = await twoRounds();
  world.save('bread 2', 'bread 1');
  await world.run.close();
  const { run } = await world.open({ resume: world.run.id });
  const journal = readFileSync(run.context.paths.journal, 'utf8');
  const [before, spent] = [world.read('menu.txt'), usageOf(run)];
  await run.send({ type: 'configure', mode: 'ask' });

  const next = await again(run, FOLLOW_UP, 'Now the salad');
  await next.settled();
  expect(world.read('menu.txt')).toBe(MENU.replace('soup 4', 'soup 7').replace('bread 2', 'bread 1'));
  expect(world.exists('prices')).toBe(false);
  expect(lastRequest(world)).toMatch(/Soup done.*Now the salad.*note\.txt/);
  expect(lastRequest(world)).not.toMatch(/Now the cake|cake 9|Cake done/);
  expect(next.state.summary.mode).toBe('ask');
  expect(usageOf(next).inputTokens).toBeGreaterThan(spent.inputTokens);
  expect(readFileSync(run.context.paths.journal, 'utf8').startsWith(journal)).toBe(true);
  expect([...listRuns(world.host)].map(({ id }) => id)).toEqual([next.id, run.id]);
  expect(run.receipt('a0').files.map((file) => file.path)).toEqual(['menu.txt']);

  await undoRerun(next, run);
  expect([world.read('menu.txt'), world.exists('prices/new.txt')]).toEqual([before, true]);
  expect(run.receipt('a0').files).toHaveLength(2);
  await expect(undoRerun(next, run)).rejects.toThrow('no rerun to undo');
});

test("the user's edits in the way are named first, and come back", async () => {
  const world = await twoRounds();
  world.save('cake 9', 'cake 8');
  const mine = world.read('menu.txt');
  await expect(rerun(world.run, FOLLOW_UP, 'Other', () => Promise.reject(new Error('No')))).rejects.toThrow('No');
  await expect(again(world.run, FOLLOW_UP, '@nobody help')).rejects.toThrow('no agent nobody');
  expect([world.read('menu.txt'), [...listRuns(world.host)].length]).toEqual([mine, 1]);

  const previews = [];
  const next = await again(world.run, FOLLOW_UP, 'Other', previews);
  expect(previews.map(({ overwritten }) => overwritten)).toEqual([[path.join(world.folder, 'menu.txt')]]);
  expect(world.read('menu.txt')).toBe(MENU.replace('soup 4', 'soup 7'));
  await undoRerun(next, world.run);
  expect(world.read('menu.txt')).toBe(mine);
});

test('what was undone since comes back, and the rerun outlives the earlier run and its attachment', async () => {
  const world = await twoRounds();
  await world.run.send({ type: 'undo', agent: 'a0' });
  rmSync(path.join(world.folder, 'note.txt'));
  const next = await again(world.run, FOLLOW_UP, 'Other');
  await next.settled();
  expect(world.read('menu.txt')).toContain('soup 7');
  await world.run.close();
  await deleteRun(world.host, world.run.id);
  await next.send({ type: 'restoreCheckpoint' });
  expect(world.read('menu.txt')).toBe(MENU);
});

test('the goal runs again from nothing, and the cap still counts what was spent', async () => {
  const world = await twoRounds();
  const spent = usageOf(world.run);
  await world.run.send({ type: 'configure', caps: { cost: 0, tokens: spent.inputTokens } });
  const next = await again(world.run, GOAL, 'Something else');
  await next.settled();
  expect([world.read('menu.txt'), usageOf(next)]).toEqual([MENU, spent]);
  expect(next.state.summary).toMatchObject({ goal: 'Something else', pause: { cause: 'cap' } });
  await next.send({ type: 'configure', caps: { cost: 0, tokens: 0 } });
  await next.send({ type: 'continue' });
  await next.settled();
  expect(next.state.agents.get('a0').name).toBe('root');
  expect(lastRequest(world)).not.toMatch(/Do the job|soup 7/);
});

test('a run at work stops, and its rerun goes on with the worktrees as they were', async () => {
  const [second, last] = [gate(write('b.txt')), gate('Done.')];
  const isRerun = (turn) => JSON.stringify(turn.body.messages).includes('Only a');
  const world = await cast(
    {
      root: [[delegate('kid', { isolation: 'worktree' }), WAIT], 'Finished.'],
      kid: [
        write('a.txt'),
        (turn) => (isRerun(turn) ? last.reply(turn) : second.reply(turn)),
        (turn) => (isRerun(turn) ? 'Done.' : hang(turn)),
      ],
    },
    { files, mode: 'auto', budget: 1 },
  );
  await expect.poll(() => world.server.turnsOf('kid').length).toBe(2);
  const marks = fileMarks(world.run.context).files;
  expect(marks.get(path.join(world.folder, 'a.txt'))).toMatchObject({ unmergedBy: ['kid'], changedBy: [] });
  await world.run.send({ type: 'message', agent: 'a1', text: 'And b' });
  second.open();
  await expect.poll(() => world.server.turnsOf('kid').length).toBe(3);

  const next = await again(world.run, { agent: 'a1', ordinal: 0 }, 'Only a');
  last.open();
  await next.settled();
  expect(world.agent('root').status).toBe('stopped');
  expect([next.answer(), world.exists('a.txt'), world.exists('b.txt')]).toEqual(['Finished.', true, false]);
});

test('a message that called an agent is edited as it was typed', async () => {
  const world = await cast({ root: ['Hello.'], helper: ['Helped.'] }, { agents: { helper: {} } });
  await world.run.settled();
  await world.run.send({ type: 'message', agent: 'a0', text: '@helper look left' });
  await world.run.settled();
  expect(draftOf(world.run.logs.of('a1')[0].mail).text).toBe('@helper look left');
  const next = await again(world.run, { agent: 'a1', ordinal: 0 }, '@helper look right');
  await next.settled();
  expect([next.state.agents.size, next.logs.of('a1')[0].mail.text]).toEqual([2, 'look right']);
  expect(lastRequest(world)).not.toContain('look left');
});

test('what commands changed goes back too, also that of one which is still running', async () => {
  needsPosix('modes');
  const ifOld = (reply) => (turn) => (JSON.stringify(turn.body.messages).includes('Tidy') ? reply : 'Nothing to do.');
  const world = await cast(
    {
      root: [
        bash('echo 1 > early.txt'),
        'Made.',
        ifOld(bash('rm note.txt; chmod +x menu.txt; echo 2 >> early.txt')),
        ifOld(bash('echo 3 > late.txt; sleep 600')),
      ],
    },
    { files, mode: 'auto', config: NO_SANDBOX },
  );
  await world.run.settled();
  await world.run.send({ type: 'message', agent: 'a0', text: 'Tidy' });
  await expect.poll(() => world.exists('late.txt')).toBe(true);
  const next = await again(world.run, FOLLOW_UP, 'Leave it');
  await next.settled();
  const now = () => ['early.txt', 'note.txt', 'late.txt'].map((name) => world.exists(name) && world.read(name));
  expect(now()).toEqual(['1\n', files['note.txt'], false]);
  expect(statSync(path.join(world.folder, 'menu.txt')).mode & 0o100).toBe(0);
  expect(next.receipt('a0').files.map((file) => file.path)).toEqual(['early.txt']);
  await undoRerun(next, world.run);
  expect(now()).toEqual(['1\n2\n', false, '3\n']);
});
