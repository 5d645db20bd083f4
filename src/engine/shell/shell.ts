import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { startCommand, waitFor, type Rights, type StartedCommand } from '../../exec/run-command';
import { onlyReads } from '../../permissions/access';
import type { ToolResult } from '../../protocol/events';
import { joinSections } from '../../protocol/text';
import type { Stage } from '../../protocol/receipt';
import { stageSentences } from '../../protocol/receipt-text';
import { agentOf } from '../../protocol/state';
import type { AgentShell, ShellLine } from '../../tools/context';
import { familyEnds } from '../../workspace/process/process-family';
import { readOutput } from '../../workspace/process/read-output';
import { removePlaceholders } from '../../workspace/sandbox/placeholders';
import { closeProcessSpace } from '../../workspace/sandbox/process-space';
import type { Prompts } from '../approvals/prompts';
import { checkShellWrites } from '../changes/claims';
import type { AgentContext, RunContext } from '../core/context';
import { UNWATCHED, type Watcher } from '../watching/watcher';
import { BackgroundCommands, type Launched } from './background';
import type { Post } from './background-news';
import { explainSandboxError, rightsFor, sandboxTermsFor, type SandboxTerms } from './confinement';
import { LONGEST_GENERATOR_MS, placeholderAdvice } from './generators';
import { leavesRunning } from './lingering';
import { removeNewDenied } from './new-denied-files';
import { waitToStart, type Held } from './waiting';
import { noteWithheld, reportWithheld } from './withheld';

/** Journals a call's start, just before its first effect. Throws if the call must not start after all. */
export type CallStart = (command: string) => Promise<void>;

interface Started extends Launched {
  terms?: SandboxTerms;
  /** Why a generator would fail. */
  advice?: string;
}

interface Job extends ShellLine {
  rights?: Rights;
  callStart: CallStart;
  inBackground?: boolean;
}

/** The run's shell commands. None outlives its agent's stop or the run's close. */
export class Shell {
  readonly background: BackgroundCommands;

  constructor(
    private readonly run: RunContext,
    private readonly prompts: Prompts,
    private readonly watcher: Watcher,
    post: Post,
  ) {
    this.background = new BackgroundCommands(run, post);
    removePlaceholders(run.paths.storage, run.host.folder);
  }

  shellFor(context: AgentContext, callStart: CallStart): AgentShell {
    const { state } = this.run;
    // A command that only the sandbox made safe stays confined if the mode changes before it starts.
    const wasAuto = state.summary.mode === 'auto';
    const job = (line: ShellLine): Job => ({ ...line, callStart, rights: rightsFor(context, line, wasAuto) });
    return {
      run: (line, timeout) => this.runInForeground(context, job(line), timeout),
      start: (line) => this.start(context, { ...job(line), inBackground: true }),
      output: (id, wait) => this.background.output(context, id, wait),
      kill: (id) => this.background.kill(id, { kind: 'killed', by: context.id }),
      checkPorts: () => this.background.checkPorts(),
    };
  }

  /**
   * Kills the background commands of these agents, or all. Abort the agents first, so that a starting command ends too.
   */
  async killAll(agents?: ReadonlySet<string>): Promise<void> {
    await this.background.killAll(agents);
    if (!agents) await closeProcessSpace(this.run.paths.temp);
  }

  private async runInForeground(context: AgentContext, job: Job, timeout: number): Promise<ToolResult> {
    // An `ls` does not wait for other agents' test suites.
    const held = onlyReads(job.accesses) ? {} : await waitToStart(context, job.command, true);
    try {
      return await this.runNow(context, job, timeout, held);
    } finally {
      release(held);
    }
  }

  private async runNow(context: AgentContext, job: Job, timeout: number, held: Held): Promise<ToolResult> {
    const started = await this.launch(context, job, held);
    const { exitCode, timedOut } = await waitFor(started, timeout, context.signal).catch(async (error: unknown) => {
      await started.watch.close();
      throw error;
    });
    const lingers = !timedOut && !(await familyEnds(started.pid)) && !context.signal.aborted;
    if (!lingers) await started.kill();
    const stages = started.stageLog?.stages(exitCode);
    const command = { text: job.command, exitCode, ...(stages && { stages }) };
    const backgroundId = lingers && this.moveToBackground(context, job, started, held, stages ?? []);
    await (lingers ? started.watch.toBackground() : started.watch.close());
    context.signal.throwIfAborted();

    // What follows may wait for a server or for the user.
    release(held);
    const answering =
      leavesRunning(job.command) && (await this.background.whoAnswers(backgroundId || undefined, context.signal));
    const text = backgroundId
      ? await this.background.read(context.id, backgroundId)
      : (await readOutput(started.logPath)).text;
    const notes = [
      timedOut &&
        `Timed out after ${timeout} ms, and was killed. The timeout is in milliseconds. For a server, use run_in_background.`,
      !timedOut && (exitCode === null ? 'Killed by a signal.' : `Exit code ${exitCode}.`),
      stageSentences(command),
      exitCode !== 0 && started.advice,
      backgroundId && `It left a process running, now background command ${backgroundId}.`,
      answering,
      started.withheld && (await reportWithheld(this.prompts, context, started.withheld(), started.terms?.newFolder)),
      started.terms && !onlyReads(job.accesses) && (await this.afterSandbox(context, job, started.terms, text)),
    ];
    return {
      text: `${text.trimEnd()}\n[${joinSections(notes, ' ')}]`.replace(/^\n/, ''),
      isError: exitCode !== 0,
      command,
    };
  }

  /** Enforces what no mount could once a line has ended, and returns what the agent should know of the sandbox. */
  private async afterSandbox(
    context: AgentContext,
    { accesses }: ShellLine,
    terms: SandboxTerms,
    output: string,
  ): Promise<string> {
    const { host, state } = this.run;
    const notes = [
      await removeNewDenied(this.prompts, context, accesses, terms),
      explainSandboxError(output, terms, host.project().config.sandbox, agentOf(state, context.id).workspace),
    ];
    return joinSections(notes, ' ');
  }

  private async start(context: AgentContext, job: Job): Promise<ToolResult> {
    const held = await waitToStart(context, job.command, false);
    try {
      const started = await this.launch(context, job, held);
      if (context.signal.aborted) {
        await started.kill();
        await started.watch.close();
        context.signal.throwIfAborted();
      }
      const id = this.moveToBackground(context, job, started, held);
      if (started.terms?.newFolder) setTimeout(() => void started.kill(), LONGEST_GENERATOR_MS).unref();
      const output = await this.background.firstOutput(context, id);
      return { text: joinSections([`Started background command ${id}.`, output, started.advice], '\n') };
    } finally {
      release(held);
    }
  }

  private async launch(context: AgentContext, job: Job, { unlock }: Held): Promise<Started> {
    const [{ id, signal }, { command, accesses, rights }] = [context, job];
    const { host, paths, state } = this.run;
    signal.throwIfAborted();
    // A model whose Write was refused tends to try `cat >` or `sed -i` next.
    await checkShellWrites(this.run, id, accesses, signal);
    const logPath = path.join(paths.output, `${id}-${randomUUID().slice(0, 8)}.log`);
    const cwd = agentOf(state, id).workspace;
    const terms = rights && (await sandboxTermsFor(context, job, rights));
    // A command that cannot write in the checkout pays nothing, and casts no doubt on others' changes.
    const mayWrite = rights
      ? rights.mayEdit || (rights.mayEditArtifacts && accesses.some(({ kind }) => kind === 'edit'))
      : !onlyReads(accesses);
    let started: StartedCommand | undefined;
    const isReadOnly = (file: string) => started?.isReadOnly?.(file) ?? false;
    const work = { label: command, accesses, confined: Boolean(rights), isReadOnly };
    const watch = mayWrite ? await this.watcher.open(context, work) : UNWATCHED;
    try {
      await job.callStart(command);
      const start = { command, cwd, temp: paths.temp, logPath, notes: paths.processes, rights: terms };
      // A line that stays running gives up its lock once its installs are over.
      const mayStay = job.inBackground || leavesRunning(command);
      const records = onlyReads(accesses) ? undefined : unlock && mayStay ? 'rewrites' : 'stages';
      started = await startCommand(host, { ...start, records });
      return { ...started, logPath, terms, watch, advice: rights?.mayEdit ? placeholderAdvice(cwd) : undefined };
    } catch (error) {
      await watch.close();
      throw error;
    }
  }

  /** The background command takes the lock with it. */
  private moveToBackground({ id }: AgentContext, job: Job, started: Started, held: Held, told?: Stage[]): string {
    const { unlock } = held;
    held.unlock = undefined;
    const { withheld, terms } = started;
    // A foreground line's result has told of this already.
    const afterEnd = withheld && !told ? () => noteWithheld(this.run, id, withheld(), terms?.newFolder) : undefined;
    return this.background.adopt({ agent: id, command: job.command, started, unlock, told, afterEnd });
  }
}

function release({ unlock, freeCore }: Held): void {
  unlock?.();
  freeCore?.();
}
