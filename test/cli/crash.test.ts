import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runIds } from '../../src/engine/history/history';
import { call, setUp, textOf } from '../support/harness';
import { delegate } from '../support/scripts';

const TEAMS = { root: ['north', 'south'], north: ['n1', 'n2'], south: ['s1', 's2'] };
const WORKERS = [...TEAMS.north, ...TEAMS.south];
const KILLS = 50;

const resultsOf = (turn) => turn.body.messages.filter((message) => message.role === 'tool').map(textOf);

/** After an interrupted DelegateTask it looks at who exists before it starts anyone. */
function lead(turn) {
  const said = resultsOf(turn).join('\n');
  if (/interrupted/.test(turn.results.join())) return call('ListAgents');
  const missing = TEAMS[turn.agent].filter((name) => !said.includes(`${name} (a`));
  if (missing.length > 0) return missing.map((name) => delegate(name, { budget: name in TEAMS ? 2 : 0 }));
  return 'Everything that I was given is done.';
}

/** Writes a file, edits it and copies it by a command, reading before each step what has really happened. */
function work(turn) {
  const [source, copy] = [`${turn.agent}.txt`, `${turn.agent}.copy`];
  const [seen, copied] = turn.results;
  if (copied === undefined || /interrupted/.test(turn.results.join())) {
    return [call('Read', { file_path: source }), call('Read', { file_path: copy })];
  }
  if (copied.includes('final')) return 'Done.';
  // Each command that the model asks for is unique, so a repeated line in the log means that the engine ran it twice.
  const command = `echo ${turn.agent}-${turn.step} >> commands.log; cp ${source} ${copy}`;
  if (seen.includes('final')) return call('Bash', { command });
  if (seen.includes('draft')) return call('Edit', { file_path: source, old_string: 'draft', new_string: 'final' });
  return call('Write', { file_path: source, content: `draft by ${turn.agent}\n` });
}

/** Kills the command a few milliseconds after its nth request, once for each point, and then lets it finish. */
async function survive(points) {
  let onRequest = () => {};
  const world = await setUp((turn) => (onRequest(), turn.agent in TEAMS ? lead(turn) : work(turn)));
  const flags = ['--mode', 'auto', '--json', ...world.modelFlags];
  const launch = () =>
    runIds(world.host).length > 0
      ? world.start('resume', ...flags)
      : world.start('run', 'Go.', '--budget', '6', ...flags);

  let kills = 0;
  for (const { requests, delay } of points) {
    const { child, result } = launch();
    let seen = 0;
    onRequest = () => ++seen === requests && void sleep(delay).then(() => child.kill('SIGKILL'));
    await result;
    if (child.signalCode !== 'SIGKILL') break;
    kills++;
  }
  onRequest = () => {};
  const { code, stderr } = await launch().result;

  expect(code, stderr).toBe(0);
  for (const name of WORKERS) {
    expect([world.read(`${name}.txt`), world.read(`${name}.copy`)]).toEqual(Array(2).fill(`final by ${name}\n`));
  }
  const commands = world.read('commands.log').trim().split('\n');
  expect(commands).toEqual([...new Set(commands)]);
  expect(JSON.parse((await world.swarm('runs', '--json')).stdout).runs).toMatchObject([{ status: 'done', agents: 7 }]);
  return kills;
}

test(`killed at ${KILLS} random points, a three-level run resumes to the same files and repeats no command`, async () => {
  const point = fc.record({ requests: fc.integer({ min: 1, max: 9 }), delay: fc.nat(40) });
  const plans = fc.sample(fc.noBias(fc.array(point, { minLength: 7, maxLength: 7 })), { seed: 5, numRuns: 40 });
  let kills = 0;
  for (const points of plans) if (kills < KILLS) kills += await survive(points);
  expect(kills).toBeGreaterThanOrEqual(KILLS);
}, 300_000);
