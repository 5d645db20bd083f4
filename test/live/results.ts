import { addUsage, formatCost, formatTokens, noUsage, totalTokens } from '../../src/protocol/usage';
import type { Outcome } from './attempt';
import { GROUPS, SIDES, type Side, type Task } from './task';

export interface Result extends Outcome {
  task: string;
  group: Task['group'];
  side: Side;
}

/** For each group and side. Only tasks that every side of the group has finished count, so that totals compare. */
export function totalsOf(results: Result[]) {
  return GROUPS.flatMap((group) => {
    const all = results.filter((result) => result.group === group);
    const sides = SIDES.filter((side) => all.some((result) => result.side === side));
    const shared = all.filter(({ task }) => all.filter((other) => other.task === task).length === sides.length);
    return sides
      .map((side) => ({ group, side, ...sum(shared.filter((result) => result.side === side)) }))
      .filter(({ tasks }) => tasks > 0);
  });
}

function sum(results: Result[]) {
  const add = (numberOf: (result: Result) => number) => results.reduce((total, result) => total + numberOf(result), 0);
  const isScored = results.some(({ tests }) => tests);
  return {
    tasks: results.length,
    passed: add(({ unmet }) => Number(unmet.length === 0)),
    // The mean of the shares, so that a project with many tests counts no more than another.
    score: isScored ? add(({ tests }) => tests.passed / tests.total) / results.length : undefined,
    seconds: add(({ seconds }) => seconds),
    agents: add(({ agents }) => agents),
    calls: add(({ calls }) => calls),
    failedCalls: add(({ failedCalls }) => failedCalls),
    usage: results.map(({ usage }) => usage).reduce(addUsage, noUsage()),
  };
}

/** The rows for `console.table`, by label. */
export function tableOf(results: Result[]): Record<string, object> {
  const row = ({ tasks, passed, score, seconds, agents, calls, failedCalls, usage }: ReturnType<typeof sum>) => ({
    passed: `${passed} of ${tasks}`,
    ...(score !== undefined && { score: `${(100 * score).toFixed(1)}%` }),
    seconds,
    tokens: formatTokens(totalTokens(usage)),
    cost: formatCost(usage),
    agents,
    calls,
    'failed calls': failedCalls,
  });
  return Object.fromEntries([
    ...results.map((result) => [`${result.task} (${result.side})`, row(sum([result]))]),
    ...totalsOf(results).map((total) => [`TOTAL ${total.group} (${total.side})`, row(total)]),
  ]);
}
