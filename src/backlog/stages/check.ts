import type { Host } from '../../engine';
import { runCommand } from '../../exec/run-command';
import { Secrets } from '../../secrets/secrets';
import { Checkout } from '../git/checkout';
import type { Repository } from '../git/repository';
import type { CheckReport, CheckRequest } from './request';

/** Runs `backlog.check` on a commit, in a checkout that is thrown away. */
export function runCheck(
  repository: Repository,
  agentHost: Host,
  { commit, command, minutes }: CheckRequest,
  signal: AbortSignal,
): Promise<CheckReport> {
  return Checkout.use(repository, { commit, base: `${commit}^` }, async (checkout) => {
    const failed = (exitCode: number | null, summary: string, output: string, isSetUp = false) => {
      // The output goes to the tracker too.
      return { failure: { exitCode, isSetUp, summary, output: Secrets.now(agentHost, checkout.folder).mask(output) } };
    };
    const trouble = await checkout.setUp(agentHost, signal);
    if (trouble) return failed(null, "The checkout's set-up failed", trouble, true);
    const request = { command, cwd: checkout.folder, timeout: minutes * 60_000, signal, confined: true };
    const { exitCode, timedOut, output } = await runCommand(agentHost, request);
    if (exitCode === 0) return {};
    const ending = timedOut ? `ran past ${minutes} minutes` : `exited with ${exitCode ?? 'a signal'}`;
    return failed(exitCode, `The check \`${command}\` ${ending}`, output);
  });
}
