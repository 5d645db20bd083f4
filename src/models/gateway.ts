import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../protocol/errors';
import { noUsage, type Usage } from '../protocol/usage';
import type { Environment } from '../workspace/storage';
import { ModelError } from './errors';
import type { CallOptions, ModelFacts, ModelReply, Models } from './models';
import type { ModelRequest, Provider } from './provider';
import type { ModelSettings } from './settings';

const MOST_ATTEMPTS = 5;

export interface GatewayOptions {
  /** Read at each use, so that a corrected address counts without a restart. */
  settings: () => ModelSettings;
  env: Environment;
  /** A key that the host keeps for a provider. It beats the environment's. */
  storedKey?: (provider: string) => string | undefined;
  /** Providers that only the host has, such as the editor's models. */
  providers?: Record<string, Provider>;
}

export class Gateway implements Models {
  private inFlight = 0;
  private readonly queue: (() => void)[] = [];

  constructor(private readonly options: GatewayOptions) {}

  check(model: string): void {
    if (!this.isAvailable(model)) throw new Refusal(`${model} has no provider. Give one with --base-url.`);
  }

  resolve(wanted: string | undefined, inherited: string, runModel: string): { model: string; note?: string } {
    if (wanted === undefined) return { model: inherited };
    return this.isAvailable(wanted) ? { model: wanted } : { model: runModel, note: `${wanted} is not available.` };
  }

  facts(): ModelFacts {
    return { maxOutputTokens: 16_384 };
  }

  price(_model: string, inputTokens: number, outputTokens: number): Usage {
    return { ...noUsage(), inputTokens, outputTokens, unpricedTokens: inputTokens + outputTokens };
  }

  async call(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.attempt(request, options);
      } catch (error) {
        options.signal.throwIfAborted();
        if (!(error instanceof ModelError) || (error.kind !== 'rate' && error.kind !== 'transient')) throw error;
        if (attempt === MOST_ATTEMPTS) throw new ModelError('outage', error.message);
        const delay = 250 * 2 ** attempt;
        options.onRestart();
        options.onDelay('no answer', Date.now() + delay);
        await sleep(delay, undefined, { signal: options.signal });
      }
    }
  }

  private async attempt(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    const [name = '', ...model] = request.model.split('/');
    const { settings, env, storedKey, providers } = this.options;
    const { chatCompletions } = await import('./chat-completions');
    const address = settings().providers[name]?.base_url ?? '';
    const provider = providers?.[name] ?? chatCompletions(address, storedKey?.(name) ?? env.SWARM_API_KEY);
    while (this.inFlight >= settings().concurrency) await new Promise<void>((resolve) => this.queue.push(resolve));
    const held = options.admit();
    if (held) {
      this.queue.shift()?.();
      return held.then(() => this.attempt(request, options));
    }
    this.inFlight++;
    try {
      const { message, tokens, truncated } = await provider.complete({ ...request, model: model.join('/') }, options);
      return { message, truncated, usage: this.price(request.model, tokens?.input ?? 0, tokens?.output ?? 0) };
    } finally {
      options.onAttemptEnd();
      this.inFlight--;
      this.queue.shift()?.();
    }
  }

  private isAvailable(model: string): boolean {
    const [name = ''] = model.split('/');
    return Boolean(this.options.providers?.[name] ?? this.options.settings().providers[name]?.base_url);
  }
}
