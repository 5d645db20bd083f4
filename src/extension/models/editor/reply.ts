import * as vscode from 'vscode';
import { TaggedContent } from '../../../models/adapters/think-tags';
import { LONGEST_REPLY, type ProviderReply, type StreamOptions } from '../../../models/provider';
import type { ToolCall } from '../../../protocol/conversation';
import { endingOf } from './failures';

/** Stands in for a call that Copilot could not parse and withheld. It fails, so that the model learns of that. */
const BROKEN_CALL: ToolCall = { id: '', name: 'call_whose_arguments_were_invalid_JSON', arguments: '{' };

export async function readReply(
  response: Thenable<vscode.LanguageModelChatResponse>,
  options: StreamOptions,
): Promise<ProviderReply & { size: number }> {
  // The editor also offers local models, which may think in their text.
  const content = new TaggedContent(options, false);
  const calls: ToolCall[] = [];
  let size = 0;
  const finish = (truncated: boolean) => {
    const { text } = content.finish(truncated, true);
    return { message: { role: 'assistant' as const, text, calls }, size, truncated };
  };
  try {
    for await (const part of (await response).stream) {
      options.signal.throwIfAborted();
      options.onActivity?.(1);
      if (part instanceof vscode.LanguageModelTextPart) content.add(part.value.slice(0, LONGEST_REPLY - size));
      else if (part instanceof vscode.LanguageModelToolCallPart)
        calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input ?? {}) });
      size += sizeOf(part);
      options.onProgress?.(size, false);
      if (size >= LONGEST_REPLY) return finish(true);
    }
  } catch (error) {
    const ending = endingOf(error);
    if (!ending) throw error;
    if (ending === 'broken call') calls.push(BROKEN_CALL);
    // The editor delivers only whole calls, so those that came before the cut can run.
    return finish(calls.length === 0);
  }
  return finish(false);
}

/** Thinking has no class in the stable API, but has a `value` as text does. Every part counts, so any stream ends. */
function sizeOf(part: unknown): number {
  const { value, input } = part as { value?: unknown; input?: unknown };
  return (typeof value === 'string' ? value : JSON.stringify(value ?? input ?? '')).length || 1;
}
