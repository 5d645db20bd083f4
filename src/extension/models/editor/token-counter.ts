import type * as vscode from 'vscode';
import type { ProviderRequest } from '../../../models/provider';
import { estimateTokens } from '../../../models/token-estimate';
import type { Message } from '../../../protocol/conversation';

// The first three cover the margins that Copilot adds when it decides whether a request fits.
const MESSAGE_TOKENS = 16;
const TOOLS_MARGIN = 1.1;
const CALLS_MARGIN = 1.5;
const IMAGE_TOKENS = 1600;

/** Counts with one model's tokenizer. A history is sent again with every turn, so each message is counted once. */
export class TokenCounter {
  private readonly counted = new WeakMap<object, number>();

  constructor(private readonly model: Pick<vscode.LanguageModelChat, 'countTokens'>) {}

  async input({ system, tools, messages }: ProviderRequest, token: vscode.CancellationToken): Promise<number> {
    let total = await this.text(system, token);
    total += await this.once(tools, async () => (await this.text(JSON.stringify(tools), token)) * TOOLS_MARGIN);
    for (const message of messages) total += await this.once(message, () => this.message(message, token));
    return Math.ceil(total);
  }

  /** Counts a message as text, since Copilot counts nothing for the tool results in one. */
  private async message(message: Message, token: vscode.CancellationToken): Promise<number> {
    const more =
      message.role === 'assistant'
        ? (await this.text(message.calls.map((call) => call.id + call.name + call.arguments).join(), token)) *
          CALLS_MARGIN
        : (message.images?.length ?? 0) * IMAGE_TOKENS;
    return MESSAGE_TOKENS + (await this.text(message.text, token)) + more;
  }

  /** A provider that cannot count answers 0 or throws, and the token cap must still hold. */
  private async text(text: string, token: vscode.CancellationToken): Promise<number> {
    const counted = text ? await this.model.countTokens(text, token).then(undefined, () => 0) : 0;
    return Math.max(counted || 0, estimateTokens(text.length));
  }

  private async once(part: object, count: () => Promise<number>): Promise<number> {
    const tokens = this.counted.get(part) ?? (await count());
    this.counted.set(part, tokens);
    return tokens;
  }
}
