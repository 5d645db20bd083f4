import { runCommand } from '../../engine/host-command';
import { Secrets } from '../../engine/secrets/secrets';
import { Refusal } from '../../protocol/errors';
import { headOf, publish } from '../git/branch';
import { joinSections } from '../stages/brief';
import { Checkout } from '../git/checkout';
import { wait } from '../trackers/retry';
import { resultHeading } from '../tickets/records';
import type { BuildContext } from '../git/context';
import { weakenedTests } from '../stages/test-changes';
import type { Ticket } from '../trackers/tracker';
import { passOn, type Chain } from '../tickets/chain';

const MERGE = 'Merge';
const MERGE_ATTEMPTS = 4;
const LONGEST_OUTPUT = 8000;

/** Checks and merges work that QA and review have passed. False when that has to wait for the user. */
export async function passGate(context: BuildContext, ticket: Ticket, chain: Chain): Promise<boolean> {
  const { session, repository, pulls } = context;
  const { store, config } = session;
  const head = await headOf(context, chain);
  const recordMerge = (pull: string | undefined) => {
    const text = `MERGED: ${chain.branch} at ${head.slice(0, 10)} into ${config.branch}${pull ? `, through ${pull}` : ''}`;
    return store.record(ticket.id, text, { kind: 'merged', commit: head, pull });
  };

  const earlier = await pulls?.mergedAs(chain.branch, head);
  if (earlier ?? (await repository.contains(await repository.base(), head))) {
    await followRemote(context);
    await recordMerge(earlier);
    return true;
  }
  const passes = chain.tickets.flatMap((member) =>
    (['qa', 'review'] as const).flatMap((role) => passOn(member, role, chain.revision) ?? []),
  );
  if (passes.some(({ commit }) => commit !== head)) {
    const text = `${chain.branch} has changed since QA and review passed it, so both run again.`;
    await store.record(ticket.id, text, { kind: 'revised', commit: head });
    return true;
  }
  if (!session.isAutopilot && !(await isApproved(context, ticket, chain, head))) return false;

  await session.oneMergeAtATime(async () => {
    for (let attempt = 1; ; attempt++) {
      const base = await repository.base();
      const { commit, rejection } = await tryMerge(context, chain, base, head);
      await session.ensureLease();
      if (rejection !== undefined) {
        const facts = {
          kind: 'result',
          role: 'gate',
          verdict: 'fail',
          revision: chain.revision,
          commit: head,
        } as const;
        await store.record(ticket.id, joinSections(resultHeading('gate', 'fail'), rejection), facts);
        return session.watcher.say(`${ticket.id} gate: fail`);
      }
      const pull = await publish(context, chain, head);
      // Someone merged during the check, so it has checked another tree.
      if ((await repository.base()) !== base) continue;
      // A person, or an audit, may have taken the ticket out of the queue meanwhile.
      const { state } = await store.ask((tracker) => tracker.get(ticket.id));
      if (state !== 'doing' && state !== 'todo') return;
      try {
        await (pulls && pull ? pulls.merge(pull, chain.branch, head) : advanceBase(context, base, commit));
      } catch (error) {
        // GitHub takes a moment to work out whether a pull request can be merged.
        const mayPass =
          error instanceof Refusal && /not mergeable|modified|fetch first|fast-forward/i.test(error.message);
        if (!mayPass || attempt >= MERGE_ATTEMPTS) throw error;
        await wait(attempt * 2000, session.signal);
        continue;
      }
      await followRemote(context);
      return recordMerge(pull?.url);
    }
  });
  return true;
}

/** Runs the check command in a checkout. Undefined when it passes, or when there is none. */
export async function failedCheck({ session, agentHost }: BuildContext, checkout: Checkout) {
  const { check: command, check_minutes: minutes } = session.config;
  if (!command) return undefined;
  const trouble = await checkout.setUp();
  // The output goes to the tracker too.
  const masked = (text: string) => Secrets.now(agentHost, checkout.folder).mask(text);
  if (trouble) return { exitCode: null, summary: "The checkout's set-up failed", output: masked(trouble) };
  const request = { command, cwd: checkout.folder, timeout: minutes * 60_000, signal: session.signal, confined: true };
  const { exitCode, timedOut, output } = await runCommand(agentHost, request);
  if (exitCode === 0) return undefined;
  const ending = timedOut ? `ran past ${minutes} minutes` : `exited with ${exitCode ?? 'a signal'}`;
  return { exitCode, summary: `The check \`${command}\` ${ending}`, output: masked(output) };
}

function tryMerge(context: BuildContext, { branch, owner }: Chain, base: string, head: string) {
  const into = context.session.config.branch;
  return Checkout.use(context, { commit: base }, async (checkout) => {
    const conflicts = await checkout.merge(head);
    if (conflicts.length > 0) return { rejection: `${branch} conflicts with ${into} in: ${conflicts.join(', ')}.` };
    // Committed first, so that nothing that the check writes is merged.
    const commit = await checkout.commit(`Merge ${owner.id}: ${owner.title}`);
    await checkout.settleOn(commit);
    const failure = await failedCheck(context, checkout);
    if (!failure) return { commit };
    const output = failure.output.trim().slice(-LONGEST_OUTPUT).toWellFormed().replace(/^/gm, '    ');
    return { rejection: `${failure.summary}, with ${branch} merged into ${into}.\n\n${output}` };
  });
}

async function isApproved(
  { session, repository }: BuildContext,
  ticket: Ticket,
  chain: Chain,
  head: string,
): Promise<boolean> {
  const { person, config, signal } = session;
  if (!person) return false;
  const weakened = weakenedTests(await repository.diff(await repository.base(), head), config.check);
  const detail = joinSections(
    `QA and review passed ${chain.branch}.`,
    config.check
      ? `It is merged only if \`${config.check}\` passes on the result.`
      : 'No check is set (backlog.check).',
    ...weakened,
  );
  const text = `Merge ${chain.owner.id}, "${chain.owner.title}", into ${config.branch}?`;
  return (await person.choose({ ticket: ticket.id, text, detail, options: [MERGE] }, signal)) === MERGE;
}

async function advanceBase({ session, repository }: BuildContext, from: string, to: string): Promise<void> {
  const { branch } = session.config;
  if (repository.remoteUrl) return repository.push(branch, to);
  const taken = await repository.checkoutOf(branch);
  if (!taken) return repository.move(branch, to, from);
  if (session.isAutopilot) throw new Refusal(`${branch} is checked out in ${taken}. Switch that to another branch.`);
  // The user has just approved a merge into the branch that they are on. Git keeps their uncommitted work.
  await repository.git(['merge', '--ff-only', to], { cwd: taken });
}

/** Brings the local branch up to the remote's, unless someone has it open or has commits of their own on it. */
async function followRemote({ session, repository }: BuildContext): Promise<void> {
  const { branch } = session.config;
  const [local, remote] = [await repository.local(branch), await repository.remote(branch)];
  if (local && remote && !(await repository.checkoutOf(branch)) && (await repository.contains(remote, local)))
    await repository.move(branch, remote, local);
}
