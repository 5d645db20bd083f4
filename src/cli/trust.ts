import type { LiveProject } from '../definitions/live-project';
import { requireUsable, type Project } from '../definitions/project';
import { acceptTrust } from '../definitions/sources/trust';
import type { Host } from '../engine';
import { displayPath } from '../workspace/paths/paths';
import type { Flags } from './flags';
import { isAttended, terminalHost, watchProject } from './host';
import { askLine } from './terminal/ask-line';
import { printErr } from './terminal/output';

export function describeUnaccepted({ unaccepted }: Project): string {
  const lines = unaccepted.map(({ path, text }) =>
    `  ${displayPath(process.cwd(), path)} ${text}`.replace(/\n/g, '\\n'),
  );
  return ["This folder's files would loosen or start the following, which you have not accepted:", ...lines].join('\n');
}

/** The host for a run. It first asks about what the folder's files would loosen or start, and names what did not load. */
export async function hostForRun(folder: string, flags: Flags): Promise<Host> {
  const live = watchProject(folder, flags);
  await offerTrust(folder, live);
  return terminalHost(folder, flags, live);
}

async function offerTrust(folder: string, live: LiveProject): Promise<void> {
  const { project } = live;
  const refused = project.problems.filter((problem) => problem.severity === 'error').length;
  if (refused > 0)
    printErr(`${refused} of the agent, command, skill or MCP definitions did not load. See swarm agents.`);
  if (project.unaccepted.length === 0) return;
  printErr(describeUnaccepted(project));
  if (isAttended() && /^y(?:es)?$/i.test(await askLine('Accept, until these change? [y/N] '))) {
    acceptTrust({ folder, env: process.env }, project.unaccepted);
    return void requireUsable(live.refresh());
  }
  printErr('Going on without. --trust accepts them for one run.');
}
