import { existsSync, readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import type { NewRun } from '../../src/engine/new-run';
import { foreground } from '../../src/exec/run-command';
import type { AgentDefinition } from '../../src/protocol/definition';
import type { Rule } from '../../src/protocol/rules';
import { processStamp } from '../../src/workspace/process/process-stamp';
import { byAgent, setUp, type Setting } from './harness';
import type { Reply, Script } from './model-server';

export { bash, read, write } from './scripts';

/** `rule('bash', 'git push *', 'deny')`. */
export const rule = (subject: string, pattern: string, action: Rule['action']): Rule => ({ subject, pattern, action });

export const TOOLS = ['Read', 'Write', 'Edit', 'Glob', 'Grep', 'Bash', 'OpenUrl', 'DelegateTask'];

export interface Cast extends Setting, Partial<NewRun> {
  /** By name. `root` leads the run. Each has every tool and no rules, unless it says otherwise. */
  agents?: Record<string, Partial<AgentDefinition>>;
  /** Runs when the folders exist, before the run starts. */
  before?: (world: Awaited<ReturnType<typeof setUp>>) => unknown;
}

/** Starts a run of agents that are defined here, so that a test does not depend on the built-in ones. */
export async function cast(replies: Record<string, (Reply | Script)[]>, setting: Cast = {}) {
  const world = await setUp(byAgent(replies), setting);
  for (const [name, own] of Object.entries({ root: {}, ...setting.agents })) {
    const plain = { description: name, prompt: 'Work.', mode: 'all', tools: TOOLS, rules: [], source: 'user' } as const;
    world.host.project().agents.set(name, { name, ...plain, ...own });
  }
  await setting.before?.(world);
  const { mode, budget } = setting;
  return { ...world, ...(await world.open({ task: 'Do the job.', agent: 'root', mode, budget })) };
}

/** One agent makes the calls in turn, in auto mode with nobody to ask unless the setting says otherwise. */
export async function act(replies: (Reply | Script)[], setting: Cast = {}) {
  const world = await cast({ root: replies }, { mode: 'auto', attended: false, ...setting });
  await world.run.settled();
  const results = world.results('root');
  return { ...world, results, texts: results.map((result) => result.text) };
}

export const NO_SANDBOX = { sandbox: { enabled: false } };

/** Makes foreground commands wait. Returns what lets them go. */
export async function takeEveryCore() {
  const releases = [];
  while (!foreground.allTaken) releases.push(await foreground.take(new AbortController().signal));
  const release = () => releases.forEach((one) => one());
  onTestFinished(release);
  return release;
}

export const isAlive = (pid: number) => processStamp(pid) !== undefined;

/** The process id that a command writes to a file, once it has. */
export async function pidIn(file: string) {
  await expect.poll(() => (existsSync(file) ? readFileSync(file, 'utf8') : '')).toMatch(/^\d+\n/);
  return Number(readFileSync(file, 'utf8'));
}
