import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { CONTENDERS, measure } from './measure.js';

const ALL = Object.keys(CONTENDERS);
const fanOut = (agents) => ({ agents, reads: 5, pace: 200 });
const oneAgent = (reads) => ({ agents: 1, reads, pace: 0, agent: 'long-reader' });
const SCENARIOS = {
  '100-agents': [fanOut(100), ALL],
  '1000-agents': [fanOut(1000), ALL],
  '100-turns': [oneAgent(100), ['bare node:http', 'bare openai', 'Swarm']],
  '1000-turns': [oneAgent(1000), ['bare node:http', 'bare openai', 'Swarm']],
  'rate-limit': [{ ...fanOut(100), limit: 10 }, ['Swarm']],
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '5' }, only: { type: 'string' }, profile: { type: 'string' } },
});
const nodeFlags = values.profile ? ['--cpu-prof', '--cpu-prof-dir', values.profile] : [];

/** CPU is counted beyond the smallest run's, since start-up would weigh less in a larger run and hide growth. */
async function sample(contender, scenario) {
  const smallest = await measure(contender, { ...scenario, agents: 1, reads: 1, pace: 0 });
  const result = await measure(contender, scenario, nodeFlags);
  return { ...result, cpuPerRequest: (result.cpu - smallest.cpu) / (result.requests - smallest.requests) };
}

function median(results, key) {
  const sorted = results.map((result) => result[key]).sort((a, b) => a - b);
  return sorted[Math.floor(sorted.length / 2)];
}

function row(results) {
  const rounded = (key, digits) => Number(median(results, key)?.toFixed(digits) ?? 0);
  return {
    seconds: rounded('seconds', 2),
    'peak MB': rounded('megabytes', 0),
    'CPU ms/request': rounded('cpuPerRequest', 2),
    'journal B/request': rounded('journalPerRequest', 0),
    refused: rounded('refused', 0),
  };
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}. Medians of ${values.runs} runs.`);
for (const name of positionals.length > 0 ? positionals : Object.keys(SCENARIOS)) {
  const [scenario, contenders] = SCENARIOS[name];
  const results = new Map(contenders.filter((one) => one === (values.only ?? one)).map((one) => [one, []]));
  // Contenders take turns, so that a slow minute of the machine falls on all of them.
  for (let round = 0; round < Number(values.runs); round++) {
    for (const [contender, own] of results) own.push(await sample(contender, scenario));
  }
  console.log(`\n${name}`);
  console.table(Object.fromEntries([...results].map(([contender, own]) => [contender, row(own)])));
}
