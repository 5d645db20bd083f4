// What a run full of screenshots costs under a memory cap, and whether listing grows with the length of runs.
// Usage: npm run build && node bench/journal.js [MEGABYTES] [HEAP_MEGABYTES]
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { buffer, json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const MEGABYTES = Number(process.argv[2] ?? 600);
const HEAP = Number(process.argv[3] ?? 400);
const AT_ONCE = 10;
const SHOT_BYTES = 750_000;
const SHOTS = (MEGABYTES * 2 ** 20) / ((SHOT_BYTES * 4) / 3);
/** Few enough for a request that a provider would take. */
const SHOTS_A_TASK = 5;
const LISTED_RUNS = 20;
const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'swarm-bench-')));
const folder = path.join(scratch, 'project');
const env = { PATH: process.env.PATH, HOME: scratch, USERPROFILE: scratch, TMPDIR: scratch };
const tasks = Math.ceil(SHOTS / SHOTS_A_TASK);
let [serial, shotsRead] = [0, 0];

/** The root hands out the tasks. Each agent looks at its own screenshots, and the first writes a file too. */
function callsFor(body) {
  if (body.includes('Say hello.')) return [];
  if (body.includes('"name":"DelegateTask"')) {
    const delegations = Array.from({ length: tasks }, () => ['DelegateTask', { task: 'Look.', agent: 'looker' }]);
    return body.includes('"role":"tool"') ? [] : delegations;
  }
  if (body.includes('"role":"tool"')) return [];
  const reads = Array.from({ length: SHOTS_A_TASK }, () => ['Read', { file_path: `shots/${shotsRead++}.png` }]);
  return shotsRead === SHOTS_A_TASK ? [...reads, ['Write', { file_path: 'notes.txt', content: 'Seen.\n' }]] : reads;
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const tool_calls = callsFor(body).map(([name, input], index) => {
    return { index, id: `call_${++serial}`, type: 'function', function: { name, arguments: JSON.stringify(input) } };
  });
  const delta = tool_calls.length > 0 ? { tool_calls } : { content: 'Done.' };
  const choices = [{ index: 0, delta, finish_reason: tool_calls.length > 0 ? 'tool_calls' : 'stop' }];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
});

async function swarm(...args) {
  const node = [`--max-old-space-size=${HEAP}`, '--import', import.meta.resolve('./engine/report-usage.js')];
  const started = performance.now();
  const child = spawn(process.execPath, [...node, CLI, ...args], {
    cwd: folder,
    env,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const used = json(child.stdio[3]).catch(() => undefined);
  const [[code], errors, usage] = await Promise.all([once(child, 'exit'), text(child.stderr), used]);
  assert.equal(code, 0, `swarm ${args.join(' ')}: ${errors.slice(-2000)}`);
  const seconds = Number(((performance.now() - started) / 1000).toFixed(2));
  // Linux starts a child's count at this process's size, so a small figure is only an upper bound.
  return { seconds, 'peak MB': Math.round(usage.maxRSS / 1024) };
}

/** Puts the images back into the journal. */
function toFormat1(run) {
  const journal = path.join(run, 'journal.jsonl');
  const [, ...lines] = fs.readFileSync(journal, 'utf8').trimEnd().split('\n');
  fs.writeFileSync(journal, '{"format":1}\n');
  for (const line of lines) {
    const event = JSON.parse(line);
    for (const image of event.result?.images ?? []) {
      const file = path.join(run, 'contents', image.base64.sha256);
      image.base64 = fs.readFileSync(file, 'base64');
      fs.rmSync(file);
    }
    fs.appendFileSync(journal, `${JSON.stringify(event)}\n`);
  }
}

/** Copies of a run, which share its files. Each is listed once, to have its summary. */
async function timeListing(run) {
  const copies = Array.from({ length: LISTED_RUNS - 1 }, (_, index) => `${run}-${index}`);
  for (const copy of copies) {
    fs.mkdirSync(copy);
    for (const name of ['journal.jsonl', 'summary.json']) fs.linkSync(path.join(run, name), path.join(copy, name));
  }
  const times = [await swarm('runs'), await swarm('runs'), await swarm('runs')];
  for (const copy of copies) fs.rmSync(copy, { recursive: true });
  return times.sort((a, b) => a.seconds - b.seconds)[1];
}

function latestRun() {
  const stores = path.join(scratch, '.swarm', 'workspaces');
  const runs = path.join(stores, fs.readdirSync(stores)[0], 'runs');
  return path.join(runs, fs.readdirSync(runs).sort().at(-1));
}

try {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = ['--model', 'custom/scripted', '--base-url', `http://127.0.0.1:${server.address().port}/v1`];
  const limits = ['--budget', tasks, '--concurrency', AT_ONCE, '--max-cost', 0, '--max-tokens', 0].map(String);
  for (const made of ['project/shots', '.swarm/agents']) fs.mkdirSync(path.join(scratch, made), { recursive: true });
  const looker = '---\nname: looker\ndescription: Looks.\ntools: Read, Write\n---\nLook.\n';
  fs.writeFileSync(path.join(scratch, '.swarm/agents/looker.md'), looker);
  fs.writeFileSync(path.join(folder, '.gitignore'), 'shots\n');
  for (let index = 0; index < tasks * SHOTS_A_TASK; index++) {
    const shot = Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), randomBytes(SHOT_BYTES - 8)]);
    fs.writeFileSync(path.join(folder, 'shots', `${index}.png`), shot);
  }

  const rows = {};
  await swarm('run', 'Say hello.', ...model);
  rows[`list ${LISTED_RUNS} runs of one reply`] = await timeListing(latestRun());
  fs.rmSync(latestRun(), { recursive: true });
  rows['the run itself'] = await swarm('run', 'Delegate the looking.', '--mode', 'edits', ...model, ...limits);
  const run = latestRun();
  assert.ok(fs.readdirSync(path.join(run, 'contents')).length >= tasks * SHOTS_A_TASK);
  for (const format of [2, 1]) {
    if (format === 1) toFormat1(run);
    const megabytes = (fs.statSync(path.join(run, 'journal.jsonl')).size / 2 ** 20).toFixed(1);
    const name = (step) => `format ${format}, ${megabytes} MB: ${step}`;
    rows[name('first list')] = await swarm('runs');
    rows[name(`list ${LISTED_RUNS} such runs`)] = await timeListing(run);
    for (const step of ['undo a0', 'redo a0', 'restore --dry-run', 'restore', 'restore --undo', 'export']) {
      rows[name(step)] = await swarm(...step.split(' '));
    }
    rows[name('resume')] = await swarm('resume', ...model);
  }
  const machine = `${cpus().length} × ${cpus()[0].model}`;
  console.log(`${tasks * SHOTS_A_TASK} screenshots of ${SHOT_BYTES} bytes, a heap of ${HEAP} MB; ${machine}`);
  console.table(rows);
} finally {
  server.close();
  fs.rmSync(scratch, { recursive: true, force: true });
}
