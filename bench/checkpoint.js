// How long a checkpoint of a large folder takes, beside `git status`. Usage: node bench/checkpoint.js [FILES]
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const FILES = Number(process.argv[2] ?? 100_000);
const FILE_BYTES = 2000;
const RUNS = 3;

const scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'swarm-bench-')));
const folder = path.join(scratch, 'project');
const env = { PATH: process.env.PATH, HOME: scratch };
const storage = path.join(scratch, 'storage');
const settings = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0', 'maintenance.auto=false'];
const git = (...args) =>
  execFileSync('git', [...settings.flatMap((one) => ['-c', one]), ...args], { cwd: folder, env, maxBuffer: Infinity });
const fileAt = (index) =>
  path.join(folder, `p${Math.floor(index / 1000)}`, `m${Math.floor(index / 20)}`, `${index}.ts`);

async function loadSource() {
  const outfile = path.join(scratch, 'snapshots.mjs');
  const resolveDir = fileURLToPath(new URL('../src/workspace/snapshots', import.meta.url));
  const contents = "export * from './snapshots'; export * from './snapshot-store';";
  await build({ stdin: { contents, resolveDir }, outfile, bundle: true, format: 'esm', platform: 'node' });
  return import(pathToFileURL(outfile));
}

/** A file that is linked to the repository's takes no room. */
function megabytesIn(root) {
  const stats = readdirSync(root, { recursive: true }).map((name) => statSync(path.join(root, name)));
  return stats.reduce((sum, one) => sum + (one.isFile() && one.nlink === 1 ? one.size : 0), 0) / 2 ** 20;
}

async function secondsFor(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const rounded = (value) => Number(value.toFixed(2));

try {
  const { SnapshotStore, takeSnapshot } = await loadSource();
  const store = new SnapshotStore(storage, env, 'bench');
  const rows = {};
  let tree;
  const emptyStore = () => (rmSync(storage, { recursive: true, force: true }), mkdirSync(storage));

  async function measure(name, prepare, inRepository = true) {
    const [times, statuses, sizes] = [[], [], []];
    for (let run = 0; run < RUNS; run++) {
      prepare();
      // Git reads a file again if it was written in the same second as the index.
      await sleep(1100);
      if (inRepository) git('status', '--short');
      if (inRepository) statuses.push(await secondsFor(() => git('status', '--short')));
      const size = megabytesIn(storage);
      times.push(await secondsFor(async () => ({ tree } = await takeSnapshot(store, folder, { listLeftOut: true }))));
      sizes.push(megabytesIn(storage) - size);
    }
    const [seconds, status] = [median(times), median(statuses)];
    const beside = inRepository && { 'git status': Number(status.toFixed(3)), ratio: rounded(seconds / status) };
    rows[name] = { seconds: rounded(seconds), ...beside, 'MB added': rounded(median(sizes)) };
  }

  for (let index = 0; index < FILES; index++) {
    mkdirSync(path.dirname(fileAt(index)), { recursive: true });
    writeFileSync(fileAt(index), randomBytes(FILE_BYTES / 2).toString('hex'));
  }
  await measure('first, no repository', emptyStore, false);
  git('init', '--quiet');
  git('add', '--all');
  git('commit', '--quiet', '--message', 'Start');
  await measure('first, loose objects', emptyStore);
  git('gc', '--quiet');
  await measure('first, packed objects', emptyStore);
  await measure('nothing changed', () => {});
  await measure('100 files changed', () => {
    for (let at = 0; at < 100; at++) appendFileSync(fileAt((at * 997) % FILES), '\n');
  });

  // The repository drops every object, and the checkpoint must still give back every file.
  git('read-tree', '--empty');
  git('commit', '--quiet', '--amend', '--allow-empty', '--message', 'Empty');
  git('reflog', 'expire', '--expire=now', '--all');
  git('gc', '--quiet', '--prune=now');
  const copy = path.join(scratch, 'copy');
  mkdirSync(copy);
  await store.extract(tree, copy, new AbortController().signal);
  for (let index = 0; index < FILES; index++) {
    const restored = readFileSync(path.join(copy, path.relative(folder, fileAt(index))));
    if (!restored.equals(readFileSync(fileAt(index)))) throw new Error(`${fileAt(index)} came back changed.`);
  }

  console.log(`${FILES} files of ${FILE_BYTES} bytes, median of ${RUNS}; ${cpus().length} × ${cpus()[0].model}`);
  console.table(rows);
  console.log('After `git gc` had dropped them all, the checkpoint gave back every file.');
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
