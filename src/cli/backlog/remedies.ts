import { CannotStart, SetupProblem, type SetupKind } from '../../backlog';
import { messageOf } from '../../protocol/errors';

/** The error's message, with what to do about it in a terminal. */
export function withRemedy(error: Error, branch: string): string {
  if (error instanceof CannotStart)
    return ['The autopilot cannot start.', ...error.obstacles.map((one) => withRemedy(one, branch))].join('\n- ');
  const problem = [error, error.cause].find((one) => one instanceof SetupProblem);
  if (!problem) return error.message;
  const remedies: Record<SetupKind, string> = {
    noModel: 'Set `model` in ~/.swarm/config.yaml, or pass --model PROVIDER/NAME.',
    unusableModel: messageOf(problem.cause),
    modelRefused: '',
    noMode: 'Pass --mode auto or --mode edits, or set `mode`.',
    noCheck: 'Set it in .swarm/config.yaml, for example to `npm test`.',
    unaccepted: 'Pass --trust to accept them.',
    configuration: '',
    noRepository: 'Run git init, and commit your files.',
    noCommit: 'Commit your files first.',
    noBranch: `Create it (git branch ${branch}), or set backlog.branch.`,
    branchInUse: '',
  };
  return `${error.message} ${remedies[problem.kind]}`.trim();
}
