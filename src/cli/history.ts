import { describeRun, runIds } from '../engine/history';
import { openRun } from '../engine/open-run';
import { messageOf, Refusal } from '../protocol/errors';
import type { RunListing } from '../protocol/run-listing';
import { pathOf, type RunState } from '../protocol/state';
import { formatCost } from '../protocol/usage';
import { EXIT } from './exit';
import type { CommandLine } from './flags';
import { terminalHost } from './host';
import { complain, print } from './output';

export function printRuns({ flags }: CommandLine): number {
  const location = { folder: process.cwd(), env: process.env };
  const runs = runIds(location).map((id) => describeRun(location, id));
  if (flags.json) print(JSON.stringify({ runs }, undefined, 2));
  else if (runs.length > 0) print(runs.map(row).join('\n'));
  else complain('This folder has no runs.');
  return EXIT.done;
}

function row(run: RunListing): string {
  const start = `${run.id}  ${run.status.padEnd(11)}`;
  if (run.status === 'unreadable') return `${start}  ${run.problem}`;
  return `${start}  ${String(run.agents).padStart(3)} agents  ${formatCost(run.usage)}  ${run.goal.split('\n')[0]?.slice(0, 60)}`;
}

export async function undoAgent({ command, operands: [wanted], flags }: CommandLine): Promise<number> {
  if (!wanted) throw new Refusal(`Name an agent: swarm ${command} AGENT.`);
  const run = await openRun(terminalHost(flags), { resume: flags.run });
  try {
    const agent = agentNamed(run.state, wanted);
    const type = command === 'redo' ? 'redo' : 'undo';
    const problem = await run.send({ type, agent }).catch(messageOf);
    if (problem) complain(problem);
    else print(type === 'undo' ? `Undone. \`swarm redo ${agent}\` puts it back.` : 'Put back.');
    return problem ? EXIT.failed : EXIT.done;
  } finally {
    await run.close();
  }
}

function agentNamed(state: RunState, wanted: string): string {
  if (state.agents.has(wanted)) return wanted;
  const all = [...state.agents.values()];
  const named = all.filter((agent) => agent.name.toLowerCase() === wanted.toLowerCase());
  if (named.length === 1 && named[0]) return named[0].id;
  const choices = (named.length > 0 ? named : all).map(({ id }) => `  ${id}  ${pathOf(state, id)}`);
  throw new Refusal(
    [
      named.length > 0 ? `Several agents are named ${wanted}. Give an id:` : `There is no agent ${wanted}. There are:`,
      ...choices,
    ].join('\n'),
  );
}
