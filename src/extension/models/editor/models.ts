import * as vscode from 'vscode';
import { ModelError } from '../../../models/errors';
import type { Provider, ProviderReply, ProviderRequest, StreamOptions } from '../../../models/provider';
import { familyOf } from '../../../models/schemas/families';
import { withAcceptedSchemas } from '../../../models/schemas/translate';
import type { ModelSettings } from '../../../models/settings';
import { estimateTokens } from '../../../models/token-estimate';
import { untilAborted } from '../../../protocol/abort';
import { failureOf, unavailable } from './failures';
import { readReply } from './reply';
import { messagesOf, optionsOf } from './request';
import { TokenCounter } from './token-counter';

export const EDITOR = 'editor';

/** A fixed limit. It cannot be learnt by trial, as Copilot blocks an extension for minutes when it sends too much. */
const CONCURRENCY = 4;
/** Vendors that list models only for their own chat sessions, and answer every request with nothing. */
const SILENT_VENDORS = ['copilotcli', 'claude-code'];
/** Any other model counts as silent if it starts with this many empty replies. */
const MOST_SILENCES = 2;

export function withEditorDefaults(settings: ModelSettings): ModelSettings {
  const { providers } = settings;
  return { ...settings, providers: { ...providers, [EDITOR]: { concurrency: CONCURRENCY, ...providers[EDITOR] } } };
}

/** The models that Copilot and other extensions offer through `vscode.lm`, as `editor/VENDOR/ID`. */
export class EditorModels implements Provider {
  /** Undefined until the editor has first answered. */
  private models?: Map<string, vscode.LanguageModelChat>;
  private listing?: Promise<void>;
  private readonly counters = new WeakMap<vscode.LanguageModelChat, TokenCounter>();
  private readonly answered = new Set<string>();
  private readonly silences = new Map<string, number>();

  constructor(private readonly onChange: () => void) {}

  get names(): string[] {
    return [...(this.models?.keys() ?? [])];
  }

  /** The models that may become the default. */
  get candidates(): string[] {
    return this.names.filter((name) => !this.isSilent(name));
  }

  /** Lists the models again. Listing can itself announce a change, so a listing under way is shared. */
  refresh(): Promise<void> {
    return (this.listing ??= this.list().finally(() => (this.listing = undefined)));
  }

  has(model: string): boolean {
    return this.models?.has(model) ?? true;
  }

  facts(model: string) {
    return { contextWindow: this.models?.get(model)?.maxInputTokens || undefined };
  }

  async complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    const { signal } = options;
    const cancellation = new vscode.CancellationTokenSource();
    try {
      // Once a reply has begun, VS Code may not pass a cancellation on, so a stop cannot wait for the stream to end.
      return await untilAborted(this.send(request, options, cancellation.token), signal);
    } catch (error) {
      signal.throwIfAborted();
      throw failureOf(error, this.models?.get(request.model)?.name ?? request.model);
    } finally {
      // A reply that was cut off is still being written too.
      cancellation.cancel();
      cancellation.dispose();
    }
  }

  private async send(request: ProviderRequest, options: StreamOptions, token: vscode.CancellationToken) {
    if (!this.models?.has(request.model)) await this.refresh();
    const model = this.models?.get(request.model);
    if (!model) throw vscode.LanguageModelError.NotFound();
    const provider: Provider = { complete: (sent) => this.ask(model, sent, options, token) };
    // The gateway has fitted the schemas to the model's name, which may not tell its family.
    const family = familyOf(model.family);
    const isFitted = family === 'other' || family === familyOf(request.model);
    const reply = await (isFitted
      ? provider.complete(request, options)
      : withAcceptedSchemas(provider, () => family)(request, options));
    this.recordReply(request.model, reply);
    if (this.isSilent(request.model))
      throw unavailable(`${model.name} gives only empty replies. Choose another model.`);
    return reply;
  }

  private async ask(
    model: vscode.LanguageModelChat,
    request: ProviderRequest,
    options: StreamOptions,
    token: vscode.CancellationToken,
  ): Promise<ProviderReply> {
    const counter = this.counters.get(model) ?? new TokenCounter(model);
    this.counters.set(model, counter);
    const input = await counter.input(request, token);
    options.signal.throwIfAborted();
    // Copilot would drop the oldest messages, which hold the prompt and the task, and say nothing.
    if (model.maxInputTokens > 0 && input > model.maxInputTokens)
      throw new ModelError(
        'overflow',
        `${model.name} takes ${model.maxInputTokens} tokens, and the request has ${input}.`,
      );
    const reply = await readReply(model.sendRequest(messagesOf(request), optionsOf(request), token), options);
    return { ...reply, tokens: { input, cached: 0, output: estimateTokens(reply.size) } };
  }

  private recordReply(name: string, { message, size, truncated }: ProviderReply): void {
    const wasSilent = this.isSilent(name);
    if (size || truncated || message.calls.length > 0) this.answered.add(name);
    else this.silences.set(name, (this.silences.get(name) ?? 0) + 1);
    if (this.isSilent(name) !== wasSilent) this.onChange();
  }

  private isSilent(name: string): boolean {
    return !this.answered.has(name) && (this.silences.get(name) ?? 0) >= MOST_SILENCES;
  }

  private async list(): Promise<void> {
    const before = this.names.join();
    const found = await vscode.lm.selectChatModels().then(undefined, () => []);
    const usable = found.filter(({ vendor }) => !SILENT_VENDORS.includes(vendor));
    this.models = new Map(usable.map((model) => [`${model.vendor}/${model.id}`, model]));
    if (this.names.join() !== before) this.onChange();
  }
}
