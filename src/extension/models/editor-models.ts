import * as vscode from 'vscode';
import { failureFrom } from '../../models/adapters/failures';
import { ModelError } from '../../models/errors';
import type { Provider, ProviderReply, ProviderRequest, StreamOptions } from '../../models/provider';
import type { ModelSettings } from '../../models/settings';
import { untilAborted } from '../../protocol/abort';
import type { Image, Message, ToolCall } from '../../protocol/conversation';
import { messageOf } from '../../protocol/errors';

export const EDITOR = 'editor';

const COPILOT_OVERFLOW = /exceeds token limit/i;

/** Copilot blocks an extension for minutes when it sends too much, so the limit cannot be found by trial. */
const CONCURRENCY = 4;

export function withEditorDefaults(settings: ModelSettings): ModelSettings {
  const { providers } = settings;
  return { ...settings, providers: { ...providers, [EDITOR]: { concurrency: CONCURRENCY, ...providers[EDITOR] } } };
}

/** The models that Copilot and other extensions offer through `vscode.lm`, as `editor/VENDOR/ID`. */
export class EditorModels implements Provider {
  /** Undefined until the editor has first answered. */
  private models?: Map<string, vscode.LanguageModelChat>;
  private listing?: Promise<void>;

  constructor(private readonly onChange: () => void) {}

  get names(): string[] {
    return [...(this.models?.keys() ?? [])];
  }

  /** Listing can itself announce a change, so one that is under way answers for both. */
  refresh(): Promise<void> {
    return (this.listing ??= this.list().finally(() => (this.listing = undefined)));
  }

  has(model: string): boolean {
    return this.models?.has(model) ?? true;
  }

  facts(model: string) {
    return { contextWindow: this.models?.get(model)?.maxInputTokens };
  }

  async complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply> {
    if (!this.models?.has(request.model)) await this.refresh();
    const model = this.models?.get(request.model);
    const cancellation = new vscode.CancellationTokenSource();
    try {
      options.signal.throwIfAborted();
      if (!model) throw vscode.LanguageModelError.NotFound();
      // Once a reply has begun, VS Code may not pass a cancellation on, so a stop cannot wait for the stream to end.
      return await untilAborted(ask(model, request, options, cancellation.token), options.signal);
    } catch (error) {
      cancellation.cancel();
      options.signal.throwIfAborted();
      throw failureOf(error, model?.name ?? request.model);
    } finally {
      cancellation.dispose();
    }
  }

  private async list(): Promise<void> {
    const before = this.names.join();
    const found = await vscode.lm.selectChatModels().then(undefined, () => []);
    this.models = new Map(found.map((model) => [`${model.vendor}/${model.id}`, model]));
    if (this.names.join() !== before) this.onChange();
  }
}

async function ask(
  model: vscode.LanguageModelChat,
  request: ProviderRequest,
  { signal, onText, onActivity }: StreamOptions,
  token: vscode.CancellationToken,
): Promise<ProviderReply> {
  const { stream } = await model.sendRequest(messagesOf(request), optionsOf(request), token);
  let text = '';
  const calls: ToolCall[] = [];
  for await (const part of stream) {
    signal.throwIfAborted();
    onActivity?.(1);
    if (part instanceof vscode.LanguageModelTextPart) {
      text += part.value;
      onText(part.value);
    } else if (part instanceof vscode.LanguageModelToolCallPart) {
      calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input) });
    }
  }
  return { message: { role: 'assistant', text, calls }, truncated: false };
}

function optionsOf({ tools }: ProviderRequest): vscode.LanguageModelChatRequestOptions {
  return {
    justification: 'Swarm runs its agents on this model. Each agent makes many requests.',
    tools: tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
  };
}

/** The editor's API has no system role, so the prompt goes first as the user's. */
function messagesOf({ system, messages }: ProviderRequest): vscode.LanguageModelChatMessage[] {
  return [vscode.LanguageModelChatMessage.User(system), ...messages.map(translate)];
}

function translate(message: Message): vscode.LanguageModelChatMessage {
  const { User, Assistant } = vscode.LanguageModelChatMessageRole;
  const text = message.text ? [new vscode.LanguageModelTextPart(message.text)] : [];
  if (message.role === 'assistant') {
    const calls = message.calls.map(
      (call) => new vscode.LanguageModelToolCallPart(call.id, call.name, JSON.parse(call.arguments) as object),
    );
    return new vscode.LanguageModelChatMessage(Assistant, [...text, ...calls]);
  }
  const parts = [...text, ...(message.images ?? []).map(imagePart)];
  const content = message.role === 'tool' ? [new vscode.LanguageModelToolResultPart(message.callId, parts)] : parts;
  return new vscode.LanguageModelChatMessage(User, content);
}

function imagePart({ base64, mediaType }: Image): vscode.LanguageModelDataPart {
  return vscode.LanguageModelDataPart.image(Buffer.from(base64, 'base64'), mediaType);
}

function failureOf(error: unknown, model: string): ModelError {
  const said = messageOf(error);
  switch (error instanceof vscode.LanguageModelError && error.code) {
    case 'NoPermissions':
      return new ModelError(
        'auth',
        `Swarm may not use ${model}. Allow it in the Accounts menu, or choose another model.`,
      );
    case 'NotFound':
      return new ModelError('auth', `The editor no longer offers ${model}. Sign in again, or choose another model.`);
    case 'Blocked':
      return new ModelError('credit', `The editor has blocked requests to ${model}. ${said}`);
    default: {
      const kind = COPILOT_OVERFLOW.test(said) ? 'overflow' : failureFrom(said).kind;
      return new ModelError(kind, `${model} failed: ${said}`);
    }
  }
}
