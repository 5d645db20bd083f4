import assert from 'node:assert/strict';
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const TASK = 'Delegate the reading.';
const DATA = `${'Sixty-four bytes of text in each line of the file that is read.\n'.repeat(63)}the last line of the data\n`;
const LONG_READER = '---\nname: long-reader\ndescription: Reads.\ntools: Read\nmax_turns: 5000\n---\nRead.\n';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const peer = (file) => (address) => [here(`peers/${file}`), TASK, address];
const swarm = (address, { agents }) => [
  ...[here('../../dist/cli.js'), 'run', TASK, '--model', 'custom/scripted', '--base-url', address],
  ...['--budget', agents, '--concurrency', agents + 1, '--max-cost', 0, '--max-tokens', 0].map(String),
];

/** The arguments to `node` for each contender. */
export const CONTENDERS = {
  'bare node:http': peer('http.js'),
  'bare openai': peer('openai.js'),
  '@openai/agents': peer('agents-sdk.js'),
  Swarm: swarm,
};

/** Runs one contender against a fresh server, from the start of its process to its exit. */
export async function measure(contender, scenario, nodeFlags = []) {
  const root = mkdtempSync(path.join(tmpdir(), 'swarm-bench-'));
  const [cwd, home] = [path.join(root, 'project'), path.join(root, 'home')];
  for (const folder of [cwd, path.join(home, '.swarm/agents')]) mkdirSync(folder, { recursive: true });
  writeFileSync(path.join(cwd, 'data.txt'), DATA);
  writeFileSync(path.join(home, '.swarm/agents/long-reader.md'), LONG_READER);
  const server = fork(here('server.js'), [JSON.stringify(scenario)]);
  try {
    const [port] = await once(server, 'message');
    const args = CONTENDERS[contender](`http://127.0.0.1:${port}/v1`, scenario);
    const started = performance.now();
    const child = spawn(
      process.execPath,
      [...nodeFlags, '--import', import.meta.resolve('./report-usage.js'), ...args],
      {
        cwd,
        env: { PATH: process.env.PATH, HOME: home, USERPROFILE: home, TMPDIR: root },
        stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
      },
    );
    const [[code], errors, usage] = await Promise.all([once(child, 'exit'), text(child.stderr), json(child.stdio[3])]);
    const seconds = (performance.now() - started) / 1000;
    server.send('report');
    const [counts] = await once(server, 'message');

    assert.equal(code, 0, errors.slice(-2000));
    assert.deepEqual([counts.finished, counts.reads], [scenario.agents, scenario.agents * scenario.reads]);
    const journal = readdirSync(home, { recursive: true }).find((file) => file.endsWith('journal.jsonl'));
    return {
      seconds,
      megabytes: usage.maxRSS / 1024,
      cpu: (usage.userCPUTime + usage.systemCPUTime) / 1000,
      requests: counts.answered,
      journalPerRequest: journal && statSync(path.join(home, journal)).size / counts.answered,
      refused: counts.refused,
    };
  } finally {
    server.kill();
    rmSync(root, { recursive: true, force: true });
  }
}
