import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadProject } from '../../src/definitions/project';
import { withoutProviderKeys } from '../../src/models/keys';
import { PRESETS } from '../../src/models/presets';
import { ModelSettings } from '../../src/models/settings';
import { formatCost, formatTokens, totalTokens } from '../../src/protocol/usage';
import { scratchFor } from '../support/harness';
import { attempt } from './attempt';
import { TASKS } from './tasks';

const TRANSCRIPTS = 'test-results/live';
const { SWARM_LIVE_MODEL, SWARM_LIVE_BASE_URL, SWARM_LIVE_STRONG, SWARM_LIVE_MINUTES = '10' } = process.env;

const settings = ModelSettings.parse(loadProject({ folder: process.cwd(), env: process.env }).config);
const model = SWARM_LIVE_MODEL ?? settings.model;
if (!model) throw new Error('Set SWARM_LIVE_MODEL=PROVIDER/NAME, or `model` in ~/.swarm/config.yaml.');
const flags = ['--model', model, '--max-cost', '3', '--max-tokens', '2000000'];
if (SWARM_LIVE_BASE_URL) flags.push('--base-url', SWARM_LIVE_BASE_URL);

/** Of the user's environment, a run gets only what it needs to reach a provider. */
function providerVariables() {
  const others = withoutProviderKeys(process.env, settings);
  const addresses = Object.values(PRESETS).map((preset) => preset.addressVariable);
  const isNeeded = (name: string) =>
    !(name in others) || addresses.includes(name) || /_PROXY$|^NODE_EXTRA_CA/i.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isNeeded(name)));
}

const table: Record<string, object> = {};

for (const task of TASKS) {
  const isSkipped = task.needsStrongModel && !SWARM_LIVE_STRONG;
  table[task.name] = { result: isSkipped ? 'needs SWARM_LIVE_STRONG=1' : 'not run' };
  test.skipIf(isSkipped)(task.name, async () => {
    const scratch = scratchFor({ '~/.swarm/config.yaml': JSON.stringify(settings) });
    Object.assign(scratch.env, providerVariables());
    const { unmet, seconds, calls, failedCalls, usage, journal } = await attempt(
      task,
      scratch,
      flags,
      Number(SWARM_LIVE_MINUTES),
    );
    const file = path.join(TRANSCRIPTS, task.name.replaceAll(' ', '-'));
    mkdirSync(TRANSCRIPTS, { recursive: true });
    writeFileSync(`${file}.jsonl`, journal);
    writeFileSync(`${file}.md`, (await scratch.swarm('export')).stdout);
    table[task.name] = {
      result: unmet.length === 0 ? 'pass' : 'FAIL',
      seconds,
      calls,
      'failed calls': failedCalls,
      tokens: formatTokens(totalTokens(usage)),
      cost: formatCost(usage),
    };
    expect(unmet, 'What should be true and is not').toEqual([]);
  });
}

afterAll(() => {
  console.log(`\n${model}. Transcripts are in ${TRANSCRIPTS}.`);
  console.table(table);
});
