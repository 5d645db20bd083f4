/* oxlint-disable typescript/no-require-imports -- VS Code loads a suite as CommonJS. */
const { readdirSync, readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

const RUNS = 4;
const SETTLE_MS = 5000;

function hasEnded() {
  const workspaces = path.join(process.env.SWARM_HOME, 'workspaces');
  const runs = path.join(workspaces, readdirSync(workspaces)[0], 'runs');
  const journal = readFileSync(path.join(runs, readdirSync(runs).sort().at(-1), 'journal.jsonl'));
  return journal.includes('"type":"agent.ended","agent":"a0"');
}

/** The first run also loads the engine and the provider's SDK. */
exports.run = async () => {
  await vscode.commands.executeCommand('swarm.sidebar.focus');
  await sleep(SETTLE_MS);
  const rows = [];
  for (let run = 1; run <= RUNS; run++) {
    const delay = monitorEventLoopDelay({ resolution: 10 });
    delay.enable();
    await vscode.commands.executeCommand('swarm.start', 'Delegate the reading.');
    do await sleep(500);
    while (!hasEnded());
    delay.disable();
    const ms = (nanoseconds) => Math.round(nanoseconds / 1e6);
    rows.push({ run, 'p50 ms': ms(delay.percentile(50)), 'p99 ms': ms(delay.percentile(99)), 'max ms': ms(delay.max) });
  }
  writeFileSync(path.join(process.env.SWARM_HOME, 'delays.json'), JSON.stringify(rows));
};
