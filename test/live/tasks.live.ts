import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadProject } from '../../src/definitions/project';
import { withoutProviderKeys } from '../../src/models/keys';
import { PRESETS } from '../../src/models/presets';
import { ModelSettings } from '../../src/models/settings';
import { scratchFor } from '../support/harness';
import { attempt } from './attempt';
import { HELD_OUT_TASKS } from './held-out-tasks';
import { pythonEnvironment } from './project-eval/python';
import { projectTasks } from './project-eval/tasks';
import { tableOf, totalsOf, type Result } from './results';
import { select } from './selection';
import { TASKS } from './tasks';

const { SWARM_LIVE_MODEL, SWARM_LIVE_BASE_URL, SWARM_LIVE_MINUTES, SWARM_LIVE_MAX_COST = '3' } = process.env;
const { SWARM_LIVE_PROJECTS, SWARM_LIVE_PYTHON = 'python3', SWARM_LIVE_OUTPUT = 'test-results/live' } = process.env;

const settings = ModelSettings.parse(loadProject({ folder: process.cwd(), env: process.env }).config);
const model = SWARM_LIVE_MODEL ?? settings.model;
if (!model) throw new Error('Set SWARM_LIVE_MODEL=PROVIDER/NAME, or `model` in ~/.swarm/config.yaml.');
const flags = ['--model', model, '--max-cost', SWARM_LIVE_MAX_COST];
if (SWARM_LIVE_BASE_URL) flags.push('--base-url', SWARM_LIVE_BASE_URL);
const minutes = SWARM_LIVE_MINUTES ? Number(SWARM_LIVE_MINUTES) : undefined;
if (minutes !== undefined && !(minutes > 0)) throw new Error('SWARM_LIVE_MINUTES must be a number above 0.');

/** Of the user's environment, a run gets only what it needs to reach a provider. */
function providerVariables() {
  const others = withoutProviderKeys(process.env, settings);
  const addresses = Object.values(PRESETS).map((preset) => preset.addressVariable);
  const isNeeded = (name: string) =>
    !(name in others) || addresses.includes(name) || /_PROXY$|^NODE_EXTRA_CA/i.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isNeeded(name)));
}

const output = path.resolve(SWARM_LIVE_OUTPUT);
// An earlier attempt's transcript holds its code.
const projects = SWARM_LIVE_PROJECTS
  ? projectTasks(SWARM_LIVE_PROJECTS, pythonEnvironment(SWARM_LIVE_PYTHON), [output])
  : [];
const attempts = select([...TASKS, ...HELD_OUT_TASKS, ...projects], process.env);
const results: Result[] = [];

function save(name: string, text: string) {
  mkdirSync(output, { recursive: true });
  writeFileSync(path.join(output, name.replaceAll(' ', '-')), text);
}

for (const { task, side } of attempts) {
  test(`${task.name} (${side})`, async () => {
    const scratch = scratchFor();
    Object.assign(scratch.env, providerVariables());
    const { journal, ...outcome } = await attempt(task, side, scratch, { flags, settings, minutes });
    results.push({ task: task.name, group: task.group, side, ...outcome });
    save('results.json', `${JSON.stringify({ model, results, totals: totalsOf(results) }, null, 2)}\n`);
    save(`${task.name}.${side}.jsonl`, journal);
    save(`${task.name}.${side}.md`, (await scratch.swarm('export')).stdout);
    expect(outcome.unmet, 'What should be true and is not').toEqual([]);
  });
}

afterAll(() => {
  console.log(
    `\n${model}: ${results.length} of ${attempts.length} attempts ran. Transcripts and results.json are in ${SWARM_LIVE_OUTPUT}.`,
  );
  console.table(tableOf(results));
});
