// How long a checkpoint of a large folder takes. Usage: node bench/checkpoint.js [FILES]
import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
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
const fileAt = (index) =>
  path.join(folder, `p${Math.floor(index / 1000)}`, `m${Math.floor(index / 20)}`, `${index}.ts`);

async function loadSource() {
  const outfile = path.join(scratch, 'snapshots.mjs');
  const resolveDir = fileURLToPath(new URL('../src/workspace', import.meta.url));
  const contents = "export * from './snapshots'; export * from './snapshot-store';";
  await build({ stdin: { contents, resolveDir }, outfile, bundle: true, format: 'esm', platform: 'node' });
  return import(pathToFileURL(outfile));
}

function megabytesIn(root) {
  const sizes = readdirSync(root, { recursive: true }).map((name) => statSync(path.join(root, name)).size);
  return sizes.reduce((sum, size) => sum + size, 0) / 2 ** 20;
}

try {
  const { SnapshotStore, takeSnapshot } = await loadSource();
  for (let index = 0; index < FILES; index++) {
    mkdirSync(path.dirname(fileAt(index)), { recursive: true });
    writeFileSync(fileAt(index), randomBytes(FILE_BYTES / 2).toString('hex'));
  }
  const steps = {
    'first in the folder': () => {},
    'nothing changed': () => {},
    '100 files changed': () => Array.from({ length: 100 }, (_, at) => appendFileSync(fileAt((at * 997) % FILES), '\n')),
  };
  const results = Object.fromEntries(Object.keys(steps).map((name) => [name, []]));
  for (let run = 0; run < RUNS; run++) {
    const storage = path.join(scratch, 'storage');
    rmSync(storage, { recursive: true, force: true });
    mkdirSync(storage);
    for (const [name, prepare] of Object.entries(steps)) {
      prepare();
      // Git reads a file again if it was written in the same second as the index.
      await sleep(1100);
      const [size, start] = [megabytesIn(storage), performance.now()];
      await takeSnapshot(new SnapshotStore(storage, env, 'bench'), folder, { listLeftOut: true });
      results[name].push({ seconds: (performance.now() - start) / 1000, 'MB added': megabytesIn(storage) - size });
    }
  }
  const sorted = (rows, key) => rows.map((row) => row[key]).sort((a, b) => a - b);
  const median = (rows, key) => Number(sorted(rows, key)[RUNS >> 1].toFixed(2));
  const summary = (rows) => ({ seconds: median(rows, 'seconds'), 'MB added': median(rows, 'MB added') });
  console.log(`${FILES} files of ${FILE_BYTES} bytes, median of ${RUNS}; ${cpus().length} × ${cpus()[0].model}`);
  console.table(Object.fromEntries(Object.entries(results).map(([name, rows]) => [name, summary(rows)])));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
