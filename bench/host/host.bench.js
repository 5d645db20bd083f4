import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { expect, test } from '../../test/e2e/support';

const WINDOWS = 11;
const AGENTS = 100;
const READS = 5;

test('activation, as Show Running Extensions reports it', async ({ open }) => {
  const code = await open();
  const times = [];
  for (let window = 0; window < WINDOWS; window++) {
    if (window > 0) await code.reload();
    await code.command('Developer: Show Running Extensions');
    const row = code.page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Swarm' });
    await expect(row).toContainText(/Activation: \d+ms/);
    times.push(Number(/Activation: (\d+)ms/.exec(await row.innerText())[1]));
  }
  console.log(`Activation in ${WINDOWS} new extension hosts, loading the code included: ${times.join(', ')} ms`);
});

test(`event-loop delay with ${AGENTS} agents streaming and the sidebar open`, async ({ open }) => {
  const workload = { agents: AGENTS, reads: READS, pace: 200, agent: 'specialist' };
  const server = fork('bench/engine/server.js', [JSON.stringify(workload)], { execArgv: [] });
  try {
    const [port] = await once(server, 'message');
    const providers = { custom: { base_url: `http://127.0.0.1:${port}/v1` } };
    const { suite, scratch } = await open({
      suiteIn: path.resolve('bench/host/probe'),
      config: { model: 'custom/scripted', providers, budget: AGENTS, concurrency: AGENTS + 1 },
      files: { 'data.txt': `${`${'x'.repeat(63)}\n`.repeat(63)}the last line of the data\n` },
    });
    await expect.poll(() => suite.exitCode, { timeout: 200_000 }).toBe(0);
    const rows = JSON.parse(scratch.read('~/.swarm/delays.json'));
    server.send('counts');
    const [counts] = await once(server, 'message');
    expect(counts).toMatchObject({ finished: rows.length * AGENTS, reads: rows.length * AGENTS * READS });
    console.log('Each figure includes the 10 ms between samples.');
    console.table(rows);
  } finally {
    server.kill();
  }
});
