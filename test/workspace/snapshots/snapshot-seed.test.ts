import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { SnapshotStore } from '../../../src/workspace/snapshots/snapshot-store';
import { takeSnapshot } from '../../../src/workspace/snapshots/snapshots';
import { scratchFor } from '../../support/harness';

const MANY = Object.fromEntries(Array.from({ length: 1100 }, (_, index) => [`app/many/${index}`, `${index}\n`]));
const ODD = {
  '.gitignore': '*.log\n',
  '.gitattributes': '*.txt text\n*.secret filter=rot\n',
  'outside.md': 'outside\n',
  'app/windows.txt': 'one\r\ntwo\r\n',
  'app/plain.secret': 'hello\n',
  'app/é [x].md': 'name\n',
  ...Object.fromEntries(
    ['assumed', 'skipped', 'edited', 'deleted', 'forced.log'].map((name) => [`app/${name}`, 'old\n']),
  ),
};

function repository() {
  const world = scratchFor({ ...MANY, ...ODD });
  const { git, write } = world;
  // Git trusts what it knows of a file only if that is older than the index.
  for (const name of Object.keys({ ...MANY, ...ODD })) utimesSync(world.path(name), 1e9, 1e9);
  git('init');
  git('config', 'filter.rot.clean', 'tr a-z n-za-m');
  git('add', '-f', 'app/forced.log');
  world.commitAll();
  git('update-index', '--assume-unchanged', 'app/assumed');
  git('update-index', '--skip-worktree', 'app/skipped');
  write(
    Object.fromEntries(
      ['assumed', 'skipped', 'edited', 'intended', 'new', 'x.log'].map((name) => [`app/${name}`, 'newer\n']),
    ),
  );
  git('add', '-N', 'app/intended');
  rmSync(world.path('app/deleted'));
  const storage = world.path('~/storage');
  return { ...world, storage, store: new SnapshotStore(storage, world.env, 'run') };
}

test.each([
  ['loose objects', '.', () => {}],
  ['packed objects, from a subfolder', 'app', ({ git }) => git('gc', '--quiet')],
  [
    'objects that cannot be linked',
    '.',
    ({ path, write }) => {
      renameSync(path('.git/objects'), path('../objects'));
      write({ '.git/objects/info/alternates': `${path('../objects')}\n` });
    },
  ],
])(
  "a first snapshot from git's %s has every file's own bytes, and outlasts the repository",
  async (_, name, prepare) => {
    const world = repository();
    prepare(world);
    const { store, storage } = world;
    const folder = world.path(name);
    const seeded = await takeSnapshot(store, folder, { listLeftOut: true });
    expect(Number(/in-pack: (\d+)/.exec(await store.git(['count-objects', '-v']))[1])).toBe(0);

    // Git cannot take over a split index, so this one reads every file.
    world.git('update-index', '--split-index');
    const other = new SnapshotStore(world.path('~/other'), world.env, 'run');
    expect(await takeSnapshot(other, folder, { listLeftOut: true })).toEqual(seeded);
    expect(await takeSnapshot(store, folder, { listLeftOut: true })).toEqual(seeded);

    for (const gone of ['.git', '../objects']) rmSync(world.path(gone), { recursive: true, force: true });
    const restored = async (copy: string) => {
      mkdirSync(world.path(`../${copy}/${name}`), { recursive: true });
      await store.extract(seeded.tree, world.path(`../${copy}/${name}`), new AbortController().signal);
      return ['many/7', 'windows.txt', 'plain.secret', 'assumed'].map((file) => world.read(`../${copy}/app/${file}`));
    };
    const expected = ['7\n', 'one\r\ntwo\r\n', 'hello\n', 'newer\n'];
    expect(await restored('first')).toEqual(expected);

    // Deleting another run frees what was borrowed, and keeps what this one needs.
    const deleted = new SnapshotStore(storage, world.env, 'deleted');
    await deleted.keep(seeded.tree);
    const borrowed = path.join(storage, 'snapshots', 'borrowed');
    utimesSync(borrowed, 1e9, 1e9);
    await deleted.release();
    expect([existsSync(borrowed), await restored('second')]).toEqual([false, expected]);
  },
);

test("it leaves the repository's index as it is, and leaves out a tracked file that is too large", async () => {
  const { store, folder, path: pathOf } = repository();
  const before = [statSync(pathOf('.git/index')).mtimeMs, readdirSync(pathOf('.git'))];
  const { leftOut } = await takeSnapshot(store, folder, { listLeftOut: true, largestFile: 7 });
  expect(leftOut.sort()).toEqual(['.gitattributes', 'app/windows.txt', 'app/x.log', 'outside.md']);
  expect([statSync(pathOf('.git/index')).mtimeMs, readdirSync(pathOf('.git'))]).toEqual(before);
});
