import { AGENT_ROLES, DEFAULT_PARALLEL } from '../../definitions/config/backlog-config';
import type { Host } from '../../engine';
import { hasSandbox } from '../../exec/run-command';
import { NO_MODEL, Refusal } from '../../protocol/errors';
import { formatTokens } from '../../protocol/usage';
import { SetupProblem } from '../core/setup-problem';
import { whyInUse } from '../git/branch';
import { findPlanChange } from './audit';
import type { Pipeline } from './pipeline';
import { checkProblems } from '../session/check-problems';
import type { BacklogSession } from '../session/session';
import { readDocuments } from '../stages/documents';
import { overview } from '../tickets/overview';
import { agentFor } from '../tickets/roles';
import { Outage } from '../trackers/tracker';

/** The shell's codes for a command that it cannot find or start. */
const NOT_STARTED: unknown[] = [126, 127];

interface Preflight {
  /** Absent when the repository cannot be used. */
  pipeline: Pipeline | undefined;
  /** Each of these keeps the autopilot from starting. */
  obstacles: Error[];
  warnings: string[];
}

/** Throws a `Refusal` when a stage could not start. */
export function checkAgents(host: Host): void {
  const { model } = host.project().config;
  if (!model) throw new SetupProblem('noModel', NO_MODEL);
  try {
    host.models.check(model);
  } catch (cause) {
    throw new SetupProblem('unusableModel', `The model ${model} cannot be used as it is set up.`, { cause });
  }
  checkRoles(host);
}

function checkRoles(host: Host): void {
  for (const role of AGENT_ROLES) agentFor(host.project(), role);
}

/** Finds everything that would make the night fail. It changes nothing. */
export async function preflight(session: BacklogSession, openPipeline: () => Promise<Pipeline>): Promise<Preflight> {
  const { host, config, spending } = session;
  const { config: general } = host.project();
  const mode = session.mode ?? general.mode;
  const [obstacles, warnings]: [Error[], string[]] = [[], []];
  const attempt = async <Output>(check: () => Output | Promise<Output>) => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof Outage)) throw error;
      obstacles.push(error);
    }
  };

  if (session.hasWorkers) warnings.push('Workers run the stages, each with its own model, mode and sandbox.');
  else if (mode === 'ask' && !session.mode)
    obstacles.push(new SetupProblem('noMode', 'No mode is chosen, and nobody will be there to approve.'));
  else if (mode !== 'auto') warnings.push(`In ${mode} mode, a stage that needs an approval blocks its ticket.`);
  else if (!hasSandbox(host))
    warnings.push('There is no sandbox here: commands and the check run with your own rights.');
  if (Object.values(spending.caps).every((limit) => limit === 0))
    obstacles.push(
      new SetupProblem(
        'configuration',
        'Nothing would end the night. Set backlog.max_tickets, backlog.max_cost or backlog.max_hours.',
      ),
    );
  obstacles.push(...checkProblems(host.project()));
  await attempt(() => (session.hasWorkers ? checkRoles(host) : checkAgents(host)));
  for (const key of ['plan', 'rules'] as const) await attempt(() => readDocuments(host.folder, key, config[key]));
  await attempt(() => session.store.read());

  const pipeline = await attempt(openPipeline);
  const base = pipeline && (await attempt(() => pipeline.git.repository.base()));
  if (pipeline && base) {
    const { repository, pulls } = pipeline.git;
    const [local, inUse] = [await repository.local(config.branch), await whyInUse(repository, config.branch)];
    if (inUse && !repository.remoteUrl) obstacles.push(new SetupProblem('branchInUse', inUse));
    if (local && !(await repository.contains(base, local)))
      warnings.push(
        `${config.branch} has commits that are not pushed. Tickets start from ${config.remote}'s, without them.`,
      );
    for (const text of (await attempt(() => pulls?.obstacles())) ?? []) obstacles.push(new Refusal(text));
  }
  return { pipeline, obstacles, warnings };
}

/** Runs the check once on the base. A ticket may mend a failing check, but not one that cannot start. */
export async function tryCheck(session: BacklogSession, { git, stages }: Pipeline): Promise<void> {
  const failure = await stages.runCheck(await git.repository.base());
  if (!failure) return;
  const summary = `${failure.summary} on ${session.config.branch}`;
  if (NOT_STARTED.includes(failure.exitCode))
    throw new SetupProblem('configuration', `${summary}: it cannot start.\n${failure.output.slice(-1000)}`);
  session.watcher.say(`${summary}. Nothing is merged unless it makes that pass.`);
}

/** What the night would do, as lines to read. */
export async function forecast(session: BacklogSession): Promise<string[]> {
  const { config, store, spending } = session;
  const board = await store.read();
  const tickets = overview({ board });
  const group = (heading: string, status: string) => {
    const lines = tickets
      .filter((view) => view.status === status)
      .map(({ ticket, detail }) => `  ${ticket.id}  ${ticket.title}: ${detail}`);
    return lines.length > 0 ? [heading, ...lines] : [];
  };
  const { tickets: most, cost, tokens, hours } = spending.caps;
  const caps = [
    most && `${most} tickets`,
    cost && `$${cost}`,
    tokens && `${formatTokens(tokens)} tokens`,
    hours && `${hours} hours`,
  ];
  const share = session.hasWorkers && !config.parallel ? " for each of the workers' slots" : '';
  const parallel = `${config.parallel ?? DEFAULT_PARALLEL} at a time${share}`;
  const refills = config.plan.length > 0 && config.refill > 0;
  return [
    `Backlog: ${store.tracker.name}. Merges go into ${config.branch} once \`${config.check ?? 'the check'}\` passes.`,
    `It ends at ${caps.filter(Boolean).join(' or ') || 'no cap'}.`,
    ...((await findPlanChange(session))?.needsAudit ? ['The plan has changed, so the backlog is audited first.'] : []),
    ...group(`It would run these, ${parallel}:`, 'ready'),
    ...group('These would run once they can:', 'waiting'),
    ...group('It would leave these blocked:', 'blocked'),
    refills
      ? `When nothing is ready, it adds up to ${config.refill} tickets from the plan.`
      : 'When nothing is ready, it ends.',
    ...board.problems(),
  ];
}
