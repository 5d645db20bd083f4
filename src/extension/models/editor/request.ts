import * as vscode from 'vscode';
import type { ProviderRequest } from '../../../models/provider';
import type { Image, Message } from '../../../protocol/conversation';

export function optionsOf({ tools, mustCall }: ProviderRequest): vscode.LanguageModelChatRequestOptions {
  return {
    justification: 'Swarm runs its agents on this model. Each agent makes many requests.',
    tools: tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
    toolMode: mustCall ? vscode.LanguageModelChatToolMode.Required : vscode.LanguageModelChatToolMode.Auto,
  };
}

/** The editor's API has no system role, so the prompt goes first as the user's. */
export function messagesOf({ system, messages }: ProviderRequest): vscode.LanguageModelChatMessage[] {
  // Anthropic refuses an empty message, as a reply that was cut off may leave.
  const history = messages.map(translate).filter(({ content }) => content.length > 0);
  return [vscode.LanguageModelChatMessage.User(system), ...history];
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
