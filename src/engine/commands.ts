import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { withoutProviderKeys } from '../models/keys';
import { Refusal } from '../protocol/errors';
import type { ToolResult } from '../protocol/events';
import { agentOf } from '../protocol/state';
import type { Shell } from '../tools/context';
import { recordProcess } from '../workspace/orphans';
import { readOutput } from '../workspace/output';
import { groupIsAlive, launch, type RunningCommand } from '../workspace/processes';
import { untilAborted } from './abort';
import type { Actor, Engine } from './engine';

const STARTUP_MS = 500;
const WATCH_MS = 250;
// Shared by every run in the process: it is the machine that they would freeze.
const foreground = pLimit(Math.max(2, availableParallelism()));

interface Started extends RunningCommand {
  logPath: string;
}

/** The run's shell commands. None outlives its agent's stop or the run's close. */
export class Commands {
  private readonly background = new Map<string, { agent: string; started: Started; ended: Promise<void> }>();
  /** How far each agent has read each log. */
  private readonly readUpTo = new Map<string, number>();

  constructor(private readonly engine: Engine) {}

  shellFor(actor: Actor): Shell {
    return {
      run: (command, timeout) => this.runInTurn(actor, command, timeout),
      start: (command) => this.start(actor, command),
      output: (id) => this.output(actor, id),
      kill: (id) => this.kill(id),
    };
  }

  async kill(id: string): Promise<void> {
    this.processOf(id);
    const running = this.background.get(id);
    await running?.started.kill();
    await running?.ended;
  }

  /** Those of the given agents, or all. */
  async killAll(agents?: ReadonlySet<string>): Promise<void> {
    const doomed = [...this.background].filter(([, { agent }]) => agents?.has(agent) ?? true);
    await Promise.all(doomed.map(([id]) => this.kill(id)));
  }

  private async runInTurn(actor: Actor, command: string, timeout: number): Promise<ToolResult> {
    const release = await untilAborted(
      new Promise<() => void>((resolve) => {
        void foreground(() => (actor.signal.aborted ? undefined : new Promise<void>((done) => resolve(done))));
      }),
      actor.signal,
    );
    try {
      return await this.run(actor, command, timeout);
    } finally {
      release();
    }
  }

  private async run(actor: Actor, command: string, timeout: number): Promise<ToolResult> {
    const started = await this.launch(actor, command);
    let timedOut = false;
    const timer = setTimeout(() => ((timedOut = true), void started.kill()), timeout);
    const exitCode = await untilAborted(started.exited, actor.signal).catch(() => null);
    clearTimeout(timer);
    const lingers = !timedOut && !actor.signal.aborted && groupIsAlive(started.pid);
    if (!lingers) await started.kill();
    actor.signal.throwIfAborted();

    const notes = [
      timedOut && `Timed out after ${timeout} ms, and was killed. For a server, use run_in_background.`,
      !timedOut && (exitCode === null ? 'Killed by a signal.' : `Exit code ${exitCode}.`),
      lingers && `It left a process running, now background command ${this.adopt(actor.id, command, started)}.`,
    ];
    const { text } = await readOutput(started.logPath);
    return {
      text: `${text.trimEnd()}\n[${notes.filter(Boolean).join(' ')}]`.trimStart(),
      isError: timedOut || exitCode !== 0,
      command: { text: command, exitCode: timedOut ? null : exitCode },
    };
  }

  private async start(actor: Actor, command: string): Promise<ToolResult> {
    const id = this.adopt(actor.id, command, await this.launch(actor, command));
    // Long enough to show a mistyped command or a port in use.
    await Promise.race([this.background.get(id)?.ended, sleep(STARTUP_MS)]);
    return { text: `Started background command ${id}.\n${await this.output(actor, id)}` };
  }

  private async output(actor: Actor, id: string): Promise<string> {
    const { logPath, running, exitCode } = this.processOf(id);
    const reader = `${actor.id} ${id}`;
    const { text, end } = await readOutput(logPath, this.readUpTo.get(reader));
    this.readUpTo.set(reader, end);
    const status = running
      ? 'It is running.'
      : typeof exitCode === 'number'
        ? `It exited with code ${exitCode}.`
        : 'It was stopped.';
    return `${text.trimEnd() || '[No new output.]'}\n[${status}]`;
  }

  private async launch({ id, signal }: Actor, command: string): Promise<Started> {
    const { host, paths, state } = this.engine;
    signal.throwIfAborted();
    mkdirSync(paths.temp, { recursive: true, mode: 0o700 });
    const logPath = path.join(paths.output, `${id}-${randomUUID().slice(0, 8)}.log`);
    const env = {
      ...withoutProviderKeys(host.env),
      TMPDIR: paths.temp,
      PAGER: 'cat',
      GIT_PAGER: 'cat',
      GIT_TERMINAL_PROMPT: '0',
    };
    const running = await launch({ command, cwd: agentOf(state, id).workspace, env, logPath });
    const forget = recordProcess(paths.processes, running.pid);
    return { ...running, logPath, kill: () => running.kill().then(forget) };
  }

  private adopt(agent: string, command: string, started: Started): string {
    const { ledger, state } = this.engine;
    const id = `p${state.processes.size + 1}`;
    ledger.emit({ type: 'process.started', process: { id, agent, command, logPath: started.logPath } });
    let killed = false;
    const ended = started.exited.then(async (exitCode) => {
      while (!killed && groupIsAlive(started.pid)) await sleep(WATCH_MS);
      await started.kill();
      this.background.delete(id);
      ledger.emit({ type: 'process.ended', process: id, exitCode: killed ? null : exitCode });
    });
    this.background.set(id, { agent, ended, started: { ...started, kill: () => ((killed = true), started.kill()) } });
    return id;
  }

  private processOf(id: string) {
    const { processes } = this.engine.state;
    const found = processes.get(id);
    if (!found)
      throw new Refusal(
        `There is no background command ${id}. There are: ${[...processes.keys()].join(', ') || 'none'}.`,
      );
    return found;
  }
}
