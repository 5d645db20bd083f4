import type { RunEvent } from '../../src/protocol/events';
import { addUsage, noUsage } from '../../src/protocol/usage';
import type { Scratch } from '../support/scratch';
import type { Side, Task } from './task';

export interface Conditions {
  /** They name the model. */
  flags: string[];
  /** The user's providers and models. */
  settings?: object;
  /** In place of the task's own limit. */
  minutes?: number;
}

export type Outcome = Omit<Awaited<ReturnType<typeof attempt>>, 'journal'>;

/** Gives a task to the built command, and judges what it left behind. */
export async function attempt(task: Task, side: Side, scratch: Scratch, conditions: Conditions) {
  const { flags, settings, minutes = task.minutes } = conditions;
  scratch.write({ '~/.swarm/config.yaml': JSON.stringify({ ...settings, ...(await task.prepare(scratch)) }) });
  scratch.commitAll();

  const [agent, budget] = side === 'team' ? ['coordinator', task.budget] : ['build', 0];
  const own = `--json --mode auto --agent ${agent} --budget ${budget} --max-tokens ${task.tokens}`.split(' ');
  const started = Date.now();
  const { child, result } = scratch.start('run', task.prompt, ...own, ...flags);
  const timer = setTimeout(() => child.kill('SIGINT'), minutes * 60_000);
  const { code, stdout, stderr } = await result;
  clearTimeout(timer);
  const seconds = Math.round((Date.now() - started) / 1000);

  const events: RunEvent[] = stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const ending = { 2: stderr.trim(), 130: `the run ended within ${minutes} min` }[code] ?? 'the run ended as done';
  const verdict = await task.judge(scratch, events);
  const checks = { [ending]: code === 0, ...verdict.checks };
  const results = events.flatMap((event) => (event.type === 'tool.finished' ? event.result : []));
  return {
    unmet: Object.keys(checks).filter((name) => !checks[name]),
    tests: verdict.tests,
    seconds,
    agents: events.filter(({ type }) => type === 'agent.created').length,
    calls: results.length,
    failedCalls: results.filter(({ isError }) => isError).length,
    usage: events.flatMap((event) => ('usage' in event ? event.usage : [])).reduce(addUsage, noUsage()),
    journal: stdout,
  };
}
