import * as vscode from 'vscode';

export interface Request {
  messages: readonly vscode.LanguageModelChatRequestMessage[];
  tools: string[];
}

/** Text, a tool call, an error to throw, or a reply that never comes. */
export type Reply = string | { name: string; input: object } | Error | undefined;

const MODEL = {
  id: 'scripted',
  name: 'Scripted',
  family: 'scripted',
  version: '1',
  maxInputTokens: 100_000,
  maxOutputTokens: 4000,
  capabilities: { toolCalling: true, imageInput: true },
};

export function activate(context: vscode.ExtensionContext) {
  let replies: Reply[] = [];
  let requests: Request[] = [];
  const provider: vscode.LanguageModelChatProvider = {
    provideLanguageModelChatInformation: () => [MODEL],
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
      const reply = replies.length > 0 ? replies.shift() : 'Done.';
      requests.push({ messages, tools: tools.map(({ name }) => name) });
      if (reply instanceof Error) throw reply;
      if (reply === undefined) await new Promise(() => undefined);
      else if (typeof reply === 'string') progress.report(new vscode.LanguageModelTextPart(reply));
      else progress.report(new vscode.LanguageModelToolCallPart(`call-${requests.length}`, reply.name, reply.input));
    },
  };
  context.subscriptions.push(vscode.lm.registerLanguageModelChatProvider('test', provider));
  return {
    /** Sets the next replies, and returns the list that their requests will be added to. */
    play(...script: Reply[]): Request[] {
      replies = script;
      return (requests = []);
    },
  };
}
