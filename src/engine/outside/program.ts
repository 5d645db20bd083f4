import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import * as acp from '@agentclientprotocol/sdk';
import { redact } from '../../models/keys';
import { untilAborted } from '../../protocol/abort';
import { messageOf, Refusal } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import { recordProcess } from '../../workspace/process/orphans';
import type { ProcessStat } from '../../workspace/process/proc-stat';
import { familyMembers, startFamily, widenFamily } from '../../workspace/process/process-family';
import { supervise, type RunningCommand } from '../../workspace/process/processes';
import type { Sandbox } from '../../workspace/sandbox/sandbox';
import type { Launch } from './launch';

const START_SECONDS = 60;
/** The time left to start for a program that has printed something else first, which may be a banner. */
const START_AFTER_RUBBISH_SECONDS = 15;
const MOST_RUBBISH_LINES = 200;
const KEPT_OUTPUT = 2000;
const EXIT_WAIT_MS = 1000;
const FAMILY_SCAN_MS = 1000;
const SIGN_IN_NEEDED = -32_000;

/** What serves the agent while it has a turn. */
export interface Client {
  update(update: acp.SessionUpdate): void;
  permit(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse>;
  read(request: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse>;
  write(request: acp.WriteTextFileRequest): Promise<void>;
}

/** The agent has answered a request with an error, and still runs. */
export class AgentError extends Refusal {}

/** An outside agent's process and the connection to it. Whatever goes wrong rejects its requests with the cause. */
export class Program {
  /** Without one, as while a session is replayed, updates are dropped and requests refused. */
  client?: Client;
  about?: acp.InitializeResponse;
  private readonly failure = new AbortController();
  private readonly connection: acp.ClientConnection;
  private readonly running: RunningCommand;
  private readonly cleanUps: (() => void)[] = [];
  private output = '';
  private rubbishLines = 0;
  private watchdog?: NodeJS.Timeout;
  /** How long it may be silent, while a request is open. */
  private silenceSeconds?: number;
  private waitsForSwarm = 0;
  private killed?: Promise<void>;

  /** `notes` is the folder in which the process is recorded, to be found after a crash. */
  constructor(
    readonly launch: Launch,
    notes?: string,
    sandbox?: Sandbox,
  ) {
    const { argv, cwd, env } = launch;
    const [program = '', ...args] = [...(sandbox?.wrapper ?? []), ...argv];
    const child = startFamily(program, args, { cwd, env, stdio: 'pipe' });
    const { pid, stdin, stdout, stderr } = child;
    child.on('error', (error) => this.fail(`could not be started: ${error.message}.`));
    if (!stdin || !stdout || !stderr) throw new Refusal(`${launch.model} could not be started.`);
    stdin.on('error', () => undefined);
    stderr.setEncoding('utf8').on('data', (text: string) => this.keep(text));
    // The connection reports a broken pipe itself.
    createInterface(stdout)
      .on('line', (line) => this.onLine(line))
      .on('error', () => undefined);

    const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
    this.running = pid ? supervise(pid, exited, []) : { pid: 0, exited, kill: () => Promise.resolve() };
    if (pid) this.followFamily(pid, sandbox);
    if (pid && notes) this.cleanUps.push(recordProcess(notes, pid));
    this.cleanUps.push(() => [stdin, stdout, stderr].forEach((stream) => stream.destroy()));
    const closed = once(child, 'close').catch(() => undefined);
    void exited.then(async (code) => {
      // Its last words may still be in the pipes, which a process that it left may keep open.
      await Promise.race([closed, sleep(EXIT_WAIT_MS / 2, undefined, { ref: false })]);
      this.fail(code === null ? `was killed by ${child.signalCode}.` : `exited with code ${code}.`);
    });

    const serve = <T>(answer: (client: Client) => Promise<T>) => {
      const { client } = this;
      if (!client) throw acp.RequestError.invalidRequest(undefined, 'No prompt is open.');
      return this.whileServing(() => answer(client));
    };
    this.connection = acp
      .client({ name: 'swarm' })
      .onNotification('session/update', ({ params }) => this.client?.update(params.update))
      .onRequest('session/request_permission', ({ params }) => serve((client) => client.permit(params)))
      .onRequest('fs/read_text_file', ({ params }) => serve((client) => client.read(params)))
      .onRequest('fs/write_text_file', ({ params }) => serve((client) => client.write(params)))
      .connect(acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>));
  }

  get hasFailed(): boolean {
    return this.failure.signal.aborted;
  }

  async initialize(signal: AbortSignal): Promise<acp.AgentCapabilities> {
    const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true } };
    const params = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities,
      clientInfo: { name: 'swarm', version: '1' },
    };
    this.about = await this.request('initialize', params, signal);
    const version = this.about?.protocolVersion;
    if (version !== acp.PROTOCOL_VERSION)
      throw new Refusal(this.explain(`speaks version ${version} of the protocol, and Swarm ${acp.PROTOCOL_VERSION}.`));
    return this.about.agentCapabilities ?? {};
  }

  /** Only one is open at a time. */
  async request<Method extends acp.AgentRequestMethod>(
    method: Method,
    params: acp.AgentRequestParamsByMethod[Method],
    signal: AbortSignal,
  ): Promise<acp.AgentRequestResponsesByMethod[Method]> {
    const { stall_seconds: stall } = this.launch.settings;
    this.silenceSeconds = method === 'session/prompt' ? stall : Math.min(stall, START_SECONDS);
    this.restartWatchdog();
    try {
      const answer = this.connection.agent.request(method, params);
      return await untilAborted(answer, AbortSignal.any([signal, this.failure.signal]));
    } catch (error) {
      signal.throwIfAborted();
      // The exit that closed the connection says more.
      if (this.connection.signal.aborted)
        await sleep(EXIT_WAIT_MS, undefined, { signal: this.failure.signal }).catch(() => undefined);
      this.failure.signal.throwIfAborted();
      throw this.errorFor(error);
    } finally {
      this.silenceSeconds = undefined;
      clearTimeout(this.watchdog);
    }
  }

  /** Claude opens a session without a sign-in, and fails only at the first prompt. */
  async checkSignIn(signal: AbortSignal): Promise<void> {
    if (!this.about?.agentCapabilities?.auth?.status) return;
    const status = await this.request('auth/status', {}, signal).catch((error: unknown) => {
      if (!(error instanceof AgentError)) throw error;
    });
    if (status?.state === 'unauthenticated') throw this.signInNeeded('by its own word');
  }

  cancel(sessionId: string): void {
    void this.connection.agent.notify('session/cancel', { sessionId }).catch(() => undefined);
  }

  /** The time that Swarm or the user takes to answer is not the agent's silence. */
  async whileServing<T>(work: () => Promise<T>): Promise<T> {
    this.waitsForSwarm++;
    clearTimeout(this.watchdog);
    try {
      return await work();
    } finally {
      this.waitsForSwarm--;
      this.restartWatchdog();
    }
  }

  fail(cause: string): void {
    if (!this.hasFailed) this.failure.abort(new Refusal(this.explain(cause)));
  }

  /** Ends the process and all that it started. */
  kill(): Promise<void> {
    this.fail('was ended.');
    return (this.killed ??= this.running.kill().finally(() => {
      this.connection.close();
      for (const cleanUp of this.cleanUps) cleanUp();
    }));
  }

  /** Agents give each command a session of its own, which could not be traced to them once they have died. */
  private followFamily(pid: number, sandbox?: Sandbox): void {
    if (sandbox?.owns) return widenFamily(pid, sandbox.owns);
    if (process.platform !== 'linux') return;
    const keyOf = (one: ProcessStat) => `${one.pid} ${one.startTicks}`;
    let members = new Set<string>();
    widenFamily(pid, (one) => members.has(keyOf(one)));
    const timer = setInterval(() => (members = new Set(familyMembers(pid).map(keyOf))), FAMILY_SCAN_MS).unref();
    this.cleanUps.push(() => clearInterval(timer));
  }

  private onLine(line: string): void {
    if (!line.trim()) return;
    if (line.includes('"jsonrpc"')) {
      this.rubbishLines = 0;
      return this.restartWatchdog();
    }
    this.keep(`${line}\n`);
    if (++this.rubbishLines > MOST_RUBBISH_LINES) this.fail('prints something other than the protocol.');
    if (this.about || !this.silenceSeconds || this.rubbishLines > 1) return;
    this.silenceSeconds = Math.min(this.silenceSeconds, START_AFTER_RUBBISH_SECONDS);
    this.restartWatchdog();
  }

  private restartWatchdog(): void {
    clearTimeout(this.watchdog);
    const { silenceSeconds } = this;
    if (!silenceSeconds || this.waitsForSwarm > 0) return;
    const silent = this.about ? `was silent for ${silenceSeconds} s.` : `did not answer in ${silenceSeconds} s.`;
    this.watchdog = setTimeout(
      () => this.fail(this.rubbishLines > 0 ? `printed something other than the protocol, and ${silent}` : silent),
      silenceSeconds * 1000,
    );
  }

  private keep(text: string): void {
    this.output = (this.output + text).slice(-KEPT_OUTPUT);
  }

  private errorFor(error: unknown): Refusal {
    if (!(error instanceof acp.RequestError)) return new Refusal(this.explain(`broke off: ${messageOf(error)}.`));
    if (error.code !== SIGN_IN_NEEDED) {
      const data = error.data ? ` ${JSON.stringify(error.data).slice(0, KEPT_OUTPUT)}` : '';
      return new AgentError(this.explain(`failed: ${error.message}${data}`));
    }
    return this.signInNeeded(error.message);
  }

  private signInNeeded(detail: string): Refusal {
    const { known } = this.launch;
    const ways = (this.about?.authMethods ?? []).map(({ name, description }) => description ?? name).join('; ');
    const advice = known ? `Run \`${known.signIn}\` in a terminal.` : ways && `It offers: ${ways}.`;
    return new Refusal(this.explain(joinSections([`is not signed in (${detail}).`, advice], ' ')));
  }

  private explain(cause: string): string {
    const { model, keys, env } = this.launch;
    const output = stripVTControlCharacters(this.output).trim().toWellFormed();
    const text = `${model} ${cause}${output && `\nIts last output:\n${output}`}`;
    const secrets = keys.filter((name) => /key|token|secret/i.test(name)).map((name) => env[name]);
    return secrets.reduce<string>(redact, redact(text, undefined));
  }
}
