import { untilAborted } from '../../protocol/abort';
import type { Models } from '../../models/models';
import { totalTokens, type Usage } from '../../protocol/usage';
import { Halt } from '../core/halt';
import { SessionSpending } from '../session/spending';
import type { UsageMeter } from '../stages/usage-meter';
import { ledgerId, SPEND, STANDING, type Runs, type SpendingReport } from './contract';
import { ignoreNotFound, type Server } from './server';

/** One stage's tie to the night's ledger, which all workers share. */
export class SharedMeter implements UsageMeter {
  private readonly cap = new AbortController();
  readonly capReached = this.cap.signal;
  private sent: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly job: string,
    /** With the runs of earlier attempts. */
    readonly runs: Runs,
    private readonly stage: AbortController,
  ) {}

  report(run: string, usage: Usage): void {
    const known = this.runs[run];
    if (totalTokens(usage) <= (known ? totalTokens(known) : 0)) return;
    this.runs[run] = usage;
    const send = () => this.ledger.signal(SPEND, this.job, run, usage).catch(ignoreNotFound);
    this.sent = this.sent
      .then(() => this.server.call(send, this.stage.signal))
      .catch((error: unknown) => this.stage.abort(error));
    // An outside agent's requests do not pass `guard`.
    this.ask().catch((error: unknown) => error instanceof Halt && error.why === 'cap' && this.cap.abort(error));
  }

  /** Resolves once the ledger has all that was reported, or the stage is stopped. */
  async flush(): Promise<void> {
    await this.sent;
  }

  /** Stops the stage, and throws, unless the night may still spend. While the server is down, it waits. */
  async requireRoom(): Promise<void> {
    await this.ask().catch((error: unknown) => this.stage.abort(error));
    this.stage.signal.throwIfAborted();
  }

  /** The models, with `requireRoom` before each request. */
  guard(models: Models): Models {
    const call: Models['call'] = async (request, options) => {
      await untilAborted(this.requireRoom(), options.signal);
      return models.call(request, options);
    };
    return new Proxy(models, {
      get(target, name: keyof Models) {
        return name === 'call' ? call : target[name].bind(target);
      },
    });
  }

  /** Throws a `Halt` when the night may spend no more. */
  private async ask(): Promise<void> {
    await this.flush();
    const { limits, total, own } = await this.server.call(
      () => this.ledger.query<SpendingReport, [string]>(STANDING, this.job),
      this.stage.signal,
    );
    for (const [run, usage] of Object.entries(own)) {
      const known = this.runs[run];
      if (!known || totalTokens(known) < totalTokens(usage)) this.runs[run] = usage;
    }
    if (!limits) throw new Error('Temporal has lost the caps of this night.');
    if (limits.halt) throw new Halt(limits.halt.message, limits.halt.why);
    if (limits.endsAt && Date.now() > limits.endsAt) throw new Halt('The cap on hours is reached.', 'cap');
    const spending = new SessionSpending({ ...limits, tickets: 0, hours: 0 });
    spending.report('all', total);
    spending.capReached.throwIfAborted();
  }

  private get ledger() {
    return this.server.client.workflow.getHandle(ledgerId(this.server.taskQueue));
  }
}
