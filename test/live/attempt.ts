import type { RunEvent } from '../../src/protocol/events';
import { addUsage, noUsage } from '../../src/protocol/usage';
import type { Scratch } from '../support/scratch';
import type { Task } from './tasks';

/** Gives a task to the built command, and judges what it left behind. */
export async function attempt(task: Task, scratch: Scratch, flags: string[], minutes: number) {
  scratch.write(task.files ?? {});
  const started = Date.now();
  const { child, result } = scratch.start('run', task.prompt, '--json', '--mode', 'auto', ...task.flags, ...flags);
  const timer = setTimeout(() => child.kill('SIGINT'), minutes * 60_000);
  const { code, stdout, stderr } = await result;
  clearTimeout(timer);

  const events: RunEvent[] = stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const ending = { 2: stderr.trim(), 130: `the run ended within ${minutes} min` }[code] ?? 'the run ended as done';
  const checks = { [ending]: code === 0, ...task.check(scratch, events) };
  const results = events.flatMap((event) => (event.type === 'tool.finished' ? event.result : []));
  return {
    unmet: Object.keys(checks).filter((name) => !checks[name]),
    seconds: Math.round((Date.now() - started) / 1000),
    calls: results.length,
    failedCalls: results.filter(({ isError }) => isError).length,
    usage: events.flatMap((event) => ('usage' in event ? event.usage : [])).reduce(addUsage, noUsage()),
    journal: stdout,
  };
}
