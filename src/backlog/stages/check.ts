import { runCommand } from '../../exec/run-command';
import { Secrets } from '../../secrets/secrets';
import { Checkout } from '../git/checkout';
import type { BuildContext } from './agent-host';

export interface CheckFailure {
  exitCode: number | null;
  /** A sentence without its full stop. */
  summary: string;
  output: string;
}

/** Runs `backlog.check` on a commit. Undefined when it passes, or when there is none. */
export async function runCheck(context: BuildContext, commit: string): Promise<CheckFailure | undefined> {
  const { session, agentHost } = context;
  const { check: command, check_minutes: minutes } = session.config;
  if (!command) return undefined;
  return Checkout.use(context, { commit, base: `${commit}^` }, async (checkout) => {
    const trouble = await checkout.setUp();
    // The output goes to the tracker too.
    const masked = (text: string) => Secrets.now(agentHost, checkout.folder).mask(text);
    if (trouble) return { exitCode: null, summary: "The checkout's set-up failed", output: masked(trouble) };
    const request = {
      command,
      cwd: checkout.folder,
      timeout: minutes * 60_000,
      signal: session.signal,
      confined: true,
    };
    const { exitCode, timedOut, output } = await runCommand(agentHost, request);
    if (exitCode === 0) return undefined;
    const ending = timedOut ? `ran past ${minutes} minutes` : `exited with ${exitCode ?? 'a signal'}`;
    return { exitCode, summary: `The check \`${command}\` ${ending}`, output: masked(output) };
  });
}
