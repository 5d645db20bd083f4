import { formatProblem } from '../definitions/parse/problem';
import type { Project } from '../definitions/project';
import { plural } from '../protocol/views/format';
import { displayPath } from '../workspace/paths/paths';
import { sentence, type Finding } from './finding';

const subject = 'Configuration';

export function checkConfiguration(
  { problems, unaccepted, agents, commands, skills }: Project,
  folder: string,
): Finding[] {
  const faults = problems.map((problem): Finding => {
    const text = sentence(formatProblem({ ...problem, path: displayPath(folder, problem.path) }));
    if (problem.severity === 'warning') return { status: 'warning', subject, text };
    const effect = problem.fatal ? 'no run starts, and models and MCP servers are not checked' : 'it is left out';
    return { status: 'failed', subject, text: `${text} Until you correct this, ${effect}.` };
  });
  // What an item would start is not quoted, since its command line may hold a token.
  const waiting = [...new Set(unaccepted.map(({ path }) => displayPath(folder, path)))].map((file): Finding => ({
    status: 'warning',
    subject,
    text: `${file} would allow or start something that you have not accepted, so that part is off and is not checked. Read it with \`swarm agents\`. Accept it when a run asks, or with "Swarm: Review This Repository's Settings" in VS Code.`,
  }));
  const counts = [plural(agents.size, 'agent'), plural(commands.size, 'command'), plural(skills.size, 'skill')];
  const loaded: Finding = { status: 'ok', subject, text: `${counts.join(', ')}.` };
  return [...(problems.some(({ severity }) => severity === 'error') ? [] : [loaded]), ...faults, ...waiting];
}
