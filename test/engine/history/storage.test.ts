import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { clearRuns, findOldRuns } from '../../../src/engine/history/clearing';
import { runIds } from '../../../src/engine/history/history';
import { attachmentsFolder, runPaths } from '../../../src/engine/journal/run-paths';
import { openRun } from '../../../src/engine/open-run';
import { byAgent, hang } from '../../support/harness';
import { bash, begin, change, finish, LINES, write } from '../../support/repository';
import { delegate, refuse } from '../../support/scripts';

const CLI = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));
const files = { 'a.txt': LINES };
const EDITED = LINES.replace('two', 'TWO');
const isolated = delegate('kid', { isolation: 'worktree' });

async function finishedRun(options = {}) {
  const script = byAgent({ root: [delegate('kid')], kid: [change('a.txt', 'two', 'TWO')] });
  const world = await finish(script, { files, ...options });
  await world.run.close();
  return world;
}

/** The command, in another folder. */
function swarmIn(cwd: string, { env }, ...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(process.execPath, [CLI, ...args], { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

test('looking at an unfinished run starts no server and leaves its journal alone, and undoing starts none', async () => {
  const world = await begin(byAgent({ root: [delegate('kid')], kid: [change('a.txt', 'two', 'TWO'), hang] }), {
    files,
  });
  const { swarm, run } = world;
  await expect.poll(() => world.server.turnsOf('kid').length).toBe(2);
  const preview = { code: 0, stdout: expect.stringContaining('changed  a.txt') };
  expect(await swarm('restore', '--dry-run')).toMatchObject(preview);
  await run.close();

  const marker = { command: process.execPath, args: ['-e', "require('fs').writeFileSync(process.argv[1], '')"] };
  marker.args.push(world.path('~/started'));
  world.write({ '.mcp.json': JSON.stringify({ mcpServers: { marker } }) });
  const { journal } = runPaths(world.host, run.id);
  const stamp = () => [readFileSync(journal, 'utf8'), statSync(journal).mtimeMs];
  const before = stamp();
  for (const line of ['restore --dry-run', 'runs', 'changes', 'export', 'storage', 'clean --dry-run']) {
    expect(await swarm(...line.split(' '), '--trust')).toMatchObject({ code: 0 });
  }
  expect(stamp()).toEqual(before);

  expect(await swarm('undo', 'kid', '--trust')).toMatchObject({ code: 0 });
  expect([world.read('a.txt'), world.exists('~/started')]).toEqual([LINES, false]);
});

test('a close that fails lets go of the run all the same', async () => {
  const world = await begin(byAgent({ root: [isolated], kid: [hang] }), { files });
  await world.run.close();
  const run = await openRun(world.host, { resume: world.run.id });
  await run.send({ type: 'continue' });
  await expect.poll(() => world.server.inFlight()).toBe(1);
  await expect.poll(() => world.worktrees().length).toBe(1);
  await run.send({ type: 'stop' });
  // In the way of the mark that a worktree gets before it is removed.
  const obstacle = `${run.state.agents.get('a1').workspace}.unused`;
  mkdirSync(obstacle);
  await expect(run.close()).rejects.toThrow(/unused/);
  rmSync(obstacle, { recursive: true, force: true });
  expect((await world.open({ resume: run.id })).agent('root').status).toBe('stopped');
});

describe('a folder that moves', () => {
  test('keeps its runs, which act on the new place however often it moves', async () => {
    const world = await finishedRun({ repository: true });
    const [second, third] = [path.join(world.root, 'renamed'), path.join(world.folder, 'inner')];
    renameSync(world.folder, second);
    expect((await swarmIn(second, world, 'runs')).stdout).toContain(world.run.id);
    expect((await swarmIn(second, world, 'restore', '--dry-run')).stdout).toContain('changed  a.txt');
    expect(await swarmIn(second, world, 'undo', 'kid')).toMatchObject({ code: 0 });
    expect([world.read(`${second}/a.txt`), world.exists('.')]).toEqual([LINES, false]);

    mkdirSync(world.folder);
    renameSync(second, third);
    expect(runIds(world.host)).toEqual([]);
    expect(await swarmIn(third, world, 'redo', 'kid')).toMatchObject({ code: 0 });
    expect(world.read('inner/a.txt')).toBe(EDITED);
    expect(await swarmIn(third, world, 'restore')).toMatchObject({ code: 0 });
    expect([world.read('inner/a.txt'), world.exists('a.txt')]).toEqual([LINES, false]);
  });

  test('resumes an agent in a worktree, tells it, and merges into the new place', async () => {
    let next = hang;
    const script = byAgent({ root: [isolated], kid: [change('a.txt', 'two', 'TWO'), (turn) => next(turn)] });
    const world = await begin(script, { files, repository: true });
    await expect.poll(() => world.server.turnsOf('kid').length).toBe(2);
    await world.run.close();
    const renamed = path.join(world.root, 'renamed');
    renameSync(world.folder, renamed);
    world.write({ '~/.swarm/config.yaml': 'sandbox: { enabled: false }\n' });
    next = () => bash('git status --short');
    expect(await swarmIn(renamed, world, 'resume', ...world.modelFlags)).toMatchObject({ code: 0 });
    const [, , told, last] = world.server.turnsOf('kid');
    expect([told.news, last.news]).toEqual([expect.stringContaining(renamed), expect.stringContaining(' M a.txt')]);
    expect([world.read(`${renamed}/a.txt`), world.exists('.')]).toEqual([EDITED, false]);
  });

  test('shares no runs with a copy, or with a new folder at its old path', async () => {
    const { folder, root, env, run } = await finishedRun();
    const [copy, aside] = [path.join(root, 'copy'), path.join(root, 'aside')];
    cpSync(folder, copy, { recursive: true });
    renameSync(folder, aside);
    mkdirSync(folder);
    expect([folder, copy, aside].map((one) => runIds({ folder: one, env }))).toEqual([[], [], [run.id]]);
  });

  test('that is made anew at the same path keeps them', async () => {
    const { folder, host, run } = await finishedRun();
    rmSync(folder, { recursive: true });
    mkdirSync(folder);
    expect(runIds(host)).toEqual([run.id]);
  });

  test('where it cannot be followed is offered its runs, also from a store that does not name its folder', async () => {
    const world = await finishedRun();
    rmSync(path.join(runPaths(world.host, world.run.id).storage, 'folder.json'));
    const copy = path.join(world.root, 'copy');
    cpSync(world.folder, copy, { recursive: true });
    expect((await swarmIn(copy, world, 'adopt', world.folder)).stderr).toContain('still exists');
    rmSync(world.folder, { recursive: true });
    expect((await swarmIn(copy, world, 'runs')).stderr).toContain(`brings its runs here:\n  ${world.folder}`);
    expect(await swarmIn(copy, world, 'adopt', world.folder)).toMatchObject({ code: 0 });
    expect(await swarmIn(copy, world, 'undo', 'kid')).toMatchObject({ code: 0 });
    expect(world.read(`${copy}/a.txt`)).toBe(LINES);
  });
});

describe('clearing', () => {
  const age = (file: string, days = 40) => utimesSync(file, Date.now() / 1000, Date.now() / 1000 - days * 86_400);

  test('takes old finished runs once told to, and keeps the recent, open, unfinished, unreadable and unmerged', async () => {
    const script = (turn) => {
      if (turn.agent === 'kid') return turn.step === 0 ? write('work.txt', 'Unmerged') : refuse(400, 'No.')(turn);
      if (turn.task.startsWith('Hang')) return undefined;
      return turn.task.startsWith('Split') && turn.step === 0 ? isolated : 'Done.';
    };
    const world = await finish(script, { files });
    const { swarm, host } = world;
    const make = async (task: string) => {
      const { run } = await world.open({ task, mode: 'auto' });
      if (task !== 'Hang') await run.settled();
      await run.close();
      return run;
    };
    const [old, recent, unmerged, unfinished, unreadable] = [
      await make('Old'),
      await make('Recent'),
      await make('Split'),
      await make('Hang'),
      await make('Damaged'),
    ];
    world.write({ [runPaths(host, unreadable.id).journal]: 'garbage\n' });
    for (const { id } of [old, unmerged, unfinished, unreadable, world.run]) age(runPaths(host, id).journal);

    const { bytes, folders } = JSON.parse((await swarm('storage', '--json')).stdout);
    expect([bytes > 0, folders]).toMatchObject([true, [{ folder: world.folder, runs: 6, bytes }]]);
    expect(await swarm('clean')).toMatchObject({ code: 2, stdout: expect.stringContaining('Would clear 1 run') });
    expect(await swarm('clean', '--dry-run', '--yes')).toMatchObject({ code: 0 });
    expect(await swarm('clean', recent.id, '--yes')).toMatchObject({ code: 2 });
    expect(runIds(host)).toHaveLength(6);

    expect((await swarm('clean', '--yes')).stdout).toContain(`Keeping ${unmerged.id}: it has a worktree`);
    expect(runIds(host)).toEqual([unreadable, unfinished, unmerged, recent, world.run].map(({ id }) => id));
    await swarm('clean', '--yes', '--older-than', '0');
    expect(runIds(host)).toEqual([unreadable, unfinished, unmerged, world.run].map(({ id }) => id));
    expect(world.read(`${unmerged.state.agents.get('a1').workspace}/work.txt`)).toBe('Unmerged');
  });

  test('spares a run that was used while the user was deciding', async () => {
    const world = await finishedRun();
    age(runPaths(world.host, world.run.id).journal);
    const old = await findOldRuns([world.host], 30);
    await world.swarm('undo', 'kid');
    expect(await clearRuns(old, 30)).toMatchObject([{ keptBecause: 'has just been used' }]);
    expect(runIds(world.host)).toEqual([world.run.id]);
  });

  test("reaches a deleted folder's runs, checkpoints and attachments only with --all", async () => {
    const world = await finishedRun();
    const { journal, storage } = runPaths(world.host, world.run.id);
    const [stale, fresh] = ['stale', 'fresh'].map((name) => path.join(attachmentsFolder(world.host), name, 'a.png'));
    world.write({ [stale]: 'x', [fresh]: 'x' });
    for (const file of [journal, stale, path.dirname(stale)]) age(file);
    rmSync(world.folder, { recursive: true });
    expect((await swarmIn(world.home, world, 'storage')).stdout).toContain(`${world.folder} (gone)`);
    await swarmIn(world.home, world, 'clean', '--yes');
    expect(existsSync(journal)).toBe(true);
    expect(await swarmIn(world.home, world, 'clean', '--yes', '--all')).toMatchObject({ code: 0 });
    expect([journal, path.join(storage, 'snapshots'), stale, fresh].map(existsSync)).toEqual([
      false,
      false,
      false,
      true,
    ]);
  });
});
