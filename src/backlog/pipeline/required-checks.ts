import { messageOf, Refusal } from '../../protocol/errors';
import { Secrets } from '../../secrets/secrets';
import type { CheckResult } from '../git/commit-checks';
import type { PullRequest, PullRequests } from '../git/pull-requests';
import type { BacklogSession } from '../session/session';
import type { CheckFailure } from '../stages/request';
import { wait } from '../trackers/retry';
import type { StepContext } from './context';

const LONGEST_PAUSE_MS = 15_000;

interface Wait {
  ticket: string;
  pull: PullRequest;
  head: string;
  /** Whether the merge is still wanted as it was judged. */
  isUnchanged: () => Promise<boolean>;
}

/**
 * Waits for the checks that GitHub requires of a pull request, and returns the first failure, or `changed` once
 * waiting has no point. Throws a `Refusal` when the time is up.
 */
export async function awaitRequiredChecks(
  { session, show }: Pick<StepContext, 'session' | 'show'>,
  pulls: PullRequests,
  { ticket, pull, head, isUnchanged }: Wait,
): Promise<CheckFailure | 'changed' | undefined> {
  const minutes = session.config.check_minutes;
  const deadline = Date.now() + minutes * 60_000;
  for (let round = 0; ; round++) {
    const results = await pulls.requiredChecks(head);
    const open = results.filter(({ state }) => state !== 'passed');
    if (open.length === 0) return undefined;
    const now = await pulls.follow(pull);
    const isLate = Date.now() >= deadline;
    if (now.isMerged || ((isLate || now.head !== head) && !(await isUnchanged()))) return 'changed';
    const failed = open.find(({ state }) => state === 'failed');
    if (failed) return failureOf(session, pulls, pull, failed);
    if (isLate) throw new Refusal(lateness(pull, open, minutes));
    if (round === 0) {
      const stage = `waits for required checks: ${[...new Set(open.map(({ name }) => name))].join(', ')}`;
      show(ticket, stage);
      session.watcher.say(`${ticket} ${stage}`);
    }
    await wait(Math.min(session.backoff(round), LONGEST_PAUSE_MS), session.signal);
  }
}

async function failureOf(
  { host, signal }: Pick<BacklogSession, 'host' | 'signal'>,
  pulls: PullRequests,
  { url }: PullRequest,
  { name, report, job }: CheckResult,
): Promise<CheckFailure> {
  const log = job && (await pulls.log(job).catch((error: unknown) => `Its log cannot be read. ${messageOf(error)}`));
  signal.throwIfAborted();
  // The output goes to the tracker, and to the model that makes the fix.
  const output = Secrets.now(host, host.folder).mask([log, report].filter(Boolean).join('\n\n'));
  return { exitCode: null, summary: `The required check \`${name}\` failed on ${url}`, output };
}

function lateness({ url }: PullRequest, open: CheckResult[], minutes: number): string {
  const names = new Set(open.map(({ name, status }) => `${name} (${status?.replace('_', ' ') ?? 'never started'})`));
  const advice = open.some(({ state }) => state === 'missing')
    ? "A pull request that is opened or pushed to with a workflow's own token starts no workflows. If Swarm has that token, give it an app's or a person's."
    : 'If they need longer, raise backlog.check_minutes.';
  return `The required checks of ${url} have not passed in ${minutes} minutes: ${[...names].join(', ')}. ${advice}`;
}
