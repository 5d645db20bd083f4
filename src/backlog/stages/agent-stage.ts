import { messageOf, Refusal } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import type { StageResult } from '../../tools/submit-result';
import { commitMessage, planCatchUp } from '../git/catch-up';
import { Checkout } from '../git/checkout';
import { describeConflicts } from '../git/conflicts';
import { findUnfinished, startBranch } from '../git/landing';
import type { Repository } from '../git/repository';
import { prepareForWork } from '../git/work';
import { checkResult } from '../tickets/result-rules';
import { runAgent, type AgentSetting } from './agent-run';
import { backlogBrief, diffBrief, documentsBrief } from './brief';
import { checkWork, commitWork, describeWork, workIn } from './build-work';
import type { AgentReport, AgentRequest, BuildRequest } from './request';
import { notedCheckouts, writeNote, type Build, type TicketStamp } from './stage-note';

/** A stage's checkout, and how its run begins there. */
interface Start {
  checkout: Checkout;
  /** Sections of the task. */
  briefs?: (string | false | undefined)[];
  /** The run to go on with. */
  resume?: string;
  build?: Build;
}

/** Runs one role in a checkout of its own, or resumes it after a kill. */
export class AgentStage {
  private runId?: string;
  /** The lost files that the developer has been told of. */
  private readonly told = new Set<string>();

  constructor(
    private readonly repository: Repository,
    private readonly setting: AgentSetting,
    private readonly request: AgentRequest,
    private readonly signal: AbortSignal,
    /** False on a worker, whose killed stages go to another machine. */
    private readonly mayResume = true,
  ) {}

  async run(): Promise<AgentReport> {
    const { resume, build, ticket } = this.request;
    const killed = resume ? notedCheckouts(this.repository).find(({ note }) => note.run === resume) : undefined;
    const resumed = killed && { checkout: killed.checkout, build: killed.note.build, resume };
    this.runId = resumed?.resume;
    if (!build || !ticket) return this.examine(resumed);
    return this.build(resumed?.build ? { ...resumed, build: resumed.build } : await this.startBuild(build, ticket));
  }

  /** A stage that changes nothing, in a checkout that is thrown away. */
  private async examine(resumed: Start | undefined): Promise<AgentReport> {
    const { repository, setting } = this;
    const { role, base, judge } = this.request;
    const { branch } = repository.settings;
    const diff =
      judge && diffBrief(setting.host, await repository.diff(base, judge.head), { branch, check: judge.check });
    const checkout = resumed?.checkout ?? (await Checkout.create(repository, { commit: judge?.head ?? base, base }));
    try {
      const trouble = role === 'qa' && !resumed ? await checkout.setUp(setting.host, this.signal) : undefined;
      const before = role === 'qa' ? await checkout.changedFiles() : [];
      const report = await this.runAgent({ checkout, briefs: [setUpBrief(trouble), diff], resume: resumed?.resume });
      const changed = role === 'qa' ? (await checkout.changedFiles()).filter((name) => !before.includes(name)) : [];
      const remark = `QA changed files in its checkout, and that was thrown away: ${changed.slice(0, 20).join(', ')}.`;
      return { ...report, commit: judge?.head, remark: changed.length > 0 ? remark : undefined };
    } finally {
      await this.discard(checkout);
    }
  }

  private async build(start: Start & { build: Build }): Promise<AgentReport> {
    const { checkout, build } = start;
    const report = await this.runAgent(start).catch(async (error: unknown) => {
      await (this.runId ? this.finishBuild(checkout, build) : checkout.remove());
      throw error;
    });
    const { head, obstacle, remarks } = await this.finishBuild(checkout, build);
    const isPass = report.result?.verdict === 'pass';
    const remark = [...(obstacle && !isPass ? [obstacle] : []), ...remarks].join('\n\n') || undefined;
    const isEmpty = isPass && head && !(await this.repository.diff(this.request.base, head));
    const failure = isEmpty ? `It reported a pass, but ${build.branch} changes nothing.` : isPass && obstacle;
    return failure ? { ...report, result: undefined, failure, remark } : { ...report, commit: head, remark };
  }

  private async startBuild({ branch, owner, ownerKey, mergesBase }: BuildRequest, { ticket, title }: TicketStamp) {
    const { repository } = this;
    const { role, base } = this.request;
    const head = await startBranch(repository, { branch, ownerKey, message: commitMessage(title, ticket, role) }, base);
    const unfinished = await findUnfinished(repository, { branch, ownerKey }, head);
    const plan = mergesBase && !unfinished ? await planCatchUp(repository, base, head) : undefined;

    const checkout = await Checkout.create(repository, { commit: unfinished?.parents[0] ?? plan?.start ?? head, base });
    try {
      if (unfinished) await checkout.restore(unfinished);
      if (plan) await checkout.merge(plan.commit, plan.since);
      const { trouble, preparation } = await prepareForWork(checkout, this.setting.host, this.signal);
      const briefs = [
        (head !== base || unfinished !== undefined) &&
          'The branch already has work on it. Look at that first, and go on from it.',
        plan &&
          `${repository.settings.branch} has been merged into this checkout. In a conflict, it is "${plan.since ? 'ours' : 'theirs'}".`,
        describeConflicts(checkout.baseline.conflicts, repository.prefix),
        setUpBrief(trouble),
      ];
      const ownMessage = commitMessage(title, ticket, role, (plan ?? head === base) ? base : undefined);
      const { from = head, message = ownMessage, commit } = unfinished ?? {};
      const build: Build = { branch, from, message, owner, ownerKey, unfinished: commit, preparation };
      return { checkout, briefs, build };
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  }

  /** Commits the work, unfinished too, for the next attempt. The checkout stays unless its work is safe. */
  private async finishBuild(checkout: Checkout, build: Build) {
    try {
      const work = await workIn(checkout, build, this.runId);
      const landed = await commitWork(checkout, build, work);
      await this.discard(checkout);
      return { ...landed, remarks: describeWork(work) };
    } catch (error) {
      throw new Refusal(`The work could not be committed, and stays in ${checkout.root}. ${messageOf(error)}`);
    }
  }

  /** A stage's note outlives its checkout until the result is recorded, so that a kill cannot lose the run's cost. */
  private discard(checkout: Checkout): Promise<void> {
    return this.mayResume && this.request.ticket && this.runId ? checkout.removeFiles() : checkout.remove();
  }

  private runAgent({ checkout, briefs = [], resume, build }: Start): Promise<AgentReport> {
    const { host } = this.setting;
    const { role, title, brief, backlog, documents, ticket, resultRule } = this.request;
    const { folder, baseline } = checkout;
    const task = joinSections([
      brief,
      backlog !== undefined && backlogBrief(host, backlog),
      documentsBrief(host, documents, folder),
      ...briefs,
    ]);
    const check = async (result: StageResult) => {
      if (resultRule) checkResult(resultRule, result);
      if (build && result.verdict === 'pass')
        await checkWork(checkout, await workIn(checkout, build, this.runId), this.told);
    };
    const onOpen = (run: string) => {
      this.runId = run;
      if (ticket && this.mayResume)
        writeNote(checkout, { ...ticket, role, run, startedAt: Date.now(), baseline, build });
    };
    const assignment = { role, ticket: ticket?.ticket, title, task, workspace: folder, resume, check, onOpen };
    return runAgent(this.setting, assignment, this.signal);
  }
}

function setUpBrief(trouble: string | undefined): string | undefined {
  return trouble && `# The checkout's set-up failed\n\n${trouble}`;
}
