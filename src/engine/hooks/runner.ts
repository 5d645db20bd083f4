import type { Hook } from '../../definitions/hooks/hook';
import type { Project } from '../../definitions/project';
import { untilAborted } from '../../protocol/abort';
import { joinSections } from '../../protocol/text';
import { lineageOf, ROOT } from '../../protocol/state';
import type { HookEvent, HookOutcome } from '../../protocol/tools/hooks';
import { showActivity, type AgentContext, type RunContext } from '../core/context';
import { fromSwarm, sendNotice } from '../mail/mail';
import type { Supervisor } from '../supervisor/supervisor';
import type { Watcher } from '../watching/watcher';
import type { HookAnswer } from './answer';

const SHOWN_AFTER_MS = 1000;
const MOST_AT_ONCE = 8;

/** One hook, with what it is to be told. */
export interface Invocation {
  hook: Hook;
  /** The fields of its input that are particular to the event. */
  fields: Record<string, unknown>;
  /** For the log. */
  target?: string;
}

/** `skipped` says why the hook did not run. */
export type Answered<One> = One & HookAnswer & { skipped?: string };

interface Detached {
  agent: string;
  controller: AbortController;
  finished: Promise<unknown>;
}

/** Runs hooks for an agent: records what they change, logs each run, and leaves none running after a stop. */
export class HookRunner {
  private known?: { project: Project; hooks: Hook[] };
  private readonly detached = new Set<Detached>();
  /** The hooks that have had their one run, or their one line in the log for not running. */
  private readonly usedUp = new Set<string>();

  constructor(
    private readonly run: RunContext,
    private readonly watcher: Watcher,
    private readonly supervisor: Supervisor,
  ) {}

  /** The project's hooks. An agent keeps its own, as it keeps its rules, when its file is removed or stops loading. */
  get all(): Hook[] {
    const project = this.run.host.project();
    if (this.known?.project === project) return this.known.hooks;
    const isLoaded = (file: string) => [...project.agents.values()].some(({ path }) => path === file);
    const kept = this.known?.hooks.filter(({ scope }) => scope && 'agent' in scope && !isLoaded(scope.agent)) ?? [];
    this.known = { project, hooks: [...project.hooks, ...kept] };
    return this.known.hooks;
  }

  /** The hooks that hold for an agent at an event, whatever their matchers. */
  hooksFor(id: string, event: HookEvent): Hook[] {
    const { state, engineState } = this.run;
    return this.all.filter(({ scope, status, event: own }) => {
      if (status === 'off') return false;
      if (!scope) return own === event;
      if ('skillFolder' in scope) return own === event && engineState.skillFolders.has(scope.skillFolder);
      if (own !== event && !(own === 'Stop' && event === 'SubagentStop')) return false;
      // An agent's guards bind its team, as its rules do.
      return lineageOf(state, id).some((agent) => {
        const { path, grantsAll } = engineState.of(agent.id).profile.definition;
        return path === scope.agent && (agent.id === id || (event === 'PreToolUse' && !grantsAll));
      });
    });
  }

  /** Runs hooks side by side, and returns the answers of those that are waited for. */
  async runAll<One extends Invocation>(context: AgentContext, invocations: One[]): Promise<Answered<One>[]> {
    if (invocations.length === 0) return [];
    const { lineFor } = await import('./launch');
    const answers: Answered<One>[] = [];
    const ready: (One & { line: string })[] = [];
    const seen = new Set<string>();
    for (const one of invocations.toSorted(
      (a, b) => Number(a.hook.status !== 'active') - Number(b.hook.status !== 'active'),
    )) {
      const { event, command, pluginRoot, projectFolder, path, once, background } = one.hook;
      const key = JSON.stringify([event, command, pluginRoot, projectFolder, background]);
      if (seen.size === seen.add(key + JSON.stringify(one.fields)).size) continue;
      const isFirst = (use: string) => this.usedUp.size < this.usedUp.add(`${use} ${path} ${key}`).size;
      const start = lineFor(context, one.hook);
      if ('why' in start) {
        if (isFirst(start.why)) this.log(context, one, 'skipped', `It does not run, as ${start.why}.`);
        if (!background) answers.push({ ...one, skipped: start.why });
      } else if (once && !isFirst('once')) continue;
      else if (background && event !== 'SessionEnd') this.startInBackground(context, { ...one, ...start });
      else ready.push({ ...one, ...start });
    }
    return [...answers, ...(await this.runWatched(context, ready))];
  }

  /** Stops the whole run if a hook says `continue: false`, and then throws. */
  obeyStop(context: AgentContext, answers: Answered<Invocation>[]): void {
    const answer = answers.find(({ stop }) => stop);
    if (answer) this.stopRun(context, `A ${answer.hook.event} hook stopped the run. ${answer.stop}`);
  }

  stopRun({ signal }: AgentContext, text: string): void {
    void this.supervisor.stop(ROOT, { status: 'stopped', text });
    signal.throwIfAborted();
  }

  /** Does work for an agent outside its loop. A stop of the agent, and the run's close, abort it. */
  detach<Result>(
    agent: string,
    work: (context: AgentContext) => Promise<Result>,
    endsWithAgent = false,
  ): Promise<Result> {
    const { run } = this;
    const controller = new AbortController();
    const unsubscribe = run.ledger.subscribe((event) => {
      const isStopped =
        event.type === 'agent.stopping' && lineageOf(run.state, agent).some(({ id }) => id === event.agent);
      if (isStopped || (endsWithAgent && event.type === 'agent.ended' && event.agent === agent)) controller.abort();
    });
    const result = work({ run, id: agent, signal: controller.signal });
    const finished = result.catch(() => undefined).finally(() => (unsubscribe(), this.detached.delete(entry)));
    const entry = { agent, controller, finished };
    this.detached.add(entry);
    return result;
  }

  /** Waits for the hooks that run beside an agent. Undefined if there are none. */
  settled({ id, signal }: AgentContext): Promise<unknown> | undefined {
    const own = [...this.detached].filter(({ agent }) => agent === id);
    return own.length > 0 ? untilAborted(Promise.all(own.map(({ finished }) => finished)), signal) : undefined;
  }

  async abortAll(): Promise<void> {
    await Promise.all([...this.detached].map(({ controller, finished }) => (controller.abort(), finished)));
  }

  private async runWatched<One extends Invocation>(context: AgentContext, ready: (One & { line: string })[]) {
    const [first] = ready;
    if (!first) return [];
    const label = first.hook.statusMessage ?? `running a ${first.hook.event} hook`;
    const isAtWork = () => this.run.state.agents.get(context.id)?.status === 'working';
    const timer = setTimeout(() => isAtWork() && showActivity(context, { kind: 'tool', label }), SHOWN_AFTER_MS);
    const answers: Answered<One>[] = [];
    try {
      await this.watcher.during(context, workOf(ready), async () => {
        for (let from = 0; from < ready.length; from += MOST_AT_ONCE) {
          const batch = ready.slice(from, from + MOST_AT_ONCE).map((one) => this.runOne(context, one));
          // After a stop, every process must be gone before the last look at the checkout.
          await Promise.allSettled(batch);
          answers.push(...(await Promise.all(batch)));
        }
      });
    } finally {
      clearTimeout(timer);
    }
    return answers;
  }

  private startInBackground({ id }: AgentContext, one: Invocation & { line: string }): void {
    const work = async (context: AgentContext) => {
      const watch = await this.watcher.open(context, workOf([one]));
      const answer = await watch
        .toBackground()
        .then(() => this.runOne(context, one))
        .finally(() => watch.close());
      const about = `A ${one.hook.event} hook that ran in the background says:\n`;
      if (answer.context) sendNotice(this.run, id, about + answer.context);
      if (answer.decision === 'block' && one.hook.background === 'rewake')
        this.supervisor.post(id, fromSwarm(about + (answer.reason ?? 'It gave no reason.'), true));
    };
    // It can only fail by being stopped, which is in the log.
    this.detach(id, work, true).catch(() => undefined);
  }

  private async runOne<One extends Invocation>(
    context: AgentContext,
    one: One & { line: string },
  ): Promise<Answered<One>> {
    const { launchHook } = await import('./launch');
    const answer = await launchHook(context, one.hook, one.line, one.fields).catch((error: unknown) => {
      this.log(context, one, 'stopped');
      throw error;
    });
    const { failure, stop, reason, message } = answer;
    this.log(context, one, outcomeOf(one.hook, answer), joinSections([failure, stop ?? reason, message], '\n'));
    return { ...one, ...answer };
  }

  private log({ id }: AgentContext, { hook, target }: Invocation, outcome: HookOutcome, text?: string): void {
    const { event, command } = hook;
    this.run.ledger.emit({ type: 'hook.ran', agent: id, event, command, target, outcome, text: text || undefined });
  }
}

function workOf(invocations: Invocation[]) {
  const commands = new Set(invocations.map(({ hook }) => hook.command));
  return { label: `hook: ${[...commands].join('; ')}`, input: invocations.map(({ fields }) => fields.tool_input) };
}

function outcomeOf({ event, background }: Hook, answer: HookAnswer): HookOutcome {
  if (answer.failure) return 'failed';
  const canBlock = !background && !/Start$|End$/.test(event);
  if (answer.decision === 'block' || answer.stop) return canBlock ? 'blocked' : 'failed';
  if (background) return 'passed';
  if (event === 'PostToolUse' && answer.updatedOutput !== undefined) return 'rewrote';
  if (event !== 'PreToolUse' && event !== 'PermissionRequest') return 'passed';
  if (answer.decision === 'ask') return 'asked';
  return answer.updatedInput ? 'rewrote' : answer.decision === 'allow' ? 'allowed' : 'passed';
}
