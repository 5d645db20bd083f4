import { loadProject, type Project } from '../definitions/project';
import { acceptTrust } from '../definitions/sources/trust';
import { displayPath } from '../workspace/paths/paths';
import type { Flags } from './flags';
import { isAttended, projectOptions } from './host';
import { askLine } from './terminal/ask-line';
import { printErr } from './terminal/output';

export function describeUnaccepted({ unaccepted }: Project): string {
  const lines = unaccepted.map(({ path, text }) =>
    `  ${displayPath(process.cwd(), path)} ${text}`.replace(/\n/g, '\\n'),
  );
  return ["This folder's files would loosen or start the following, which you have not accepted:", ...lines].join('\n');
}

/** Before a run: asks about what the repository's files would loosen or start, and mentions files that did not load. */
export async function offerTrust(flags: Flags): Promise<void> {
  const options = projectOptions(process.cwd(), flags);
  const project = loadProject(options);
  const refused = project.problems.filter((problem) => problem.severity === 'error').length;
  if (refused > 0)
    printErr(`${refused} of the agent, command, skill or MCP definitions did not load. See swarm agents.`);
  if (project.unaccepted.length === 0) return;
  printErr(describeUnaccepted(project));
  if (isAttended() && /^y(?:es)?$/i.test(await askLine('Accept, until these change? [y/N] '))) {
    return acceptTrust(options, project.unaccepted);
  }
  printErr('Going on without. --trust accepts them for one run.');
}
