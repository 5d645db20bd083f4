import * as vscode from 'vscode';

export interface Request {
  messages: readonly vscode.LanguageModelChatRequestMessage[];
  tools: string[];
  schemas: object[];
}

/** Text, a tool call, an error to throw, or a wait that never ends. */
type Part = string | { name: string; input: object } | Error | undefined;
export type Reply = Part | Part[];

const MODEL = {
  id: 'scripted',
  name: 'Scripted',
  family: 'gemini-scripted',
  version: '1',
  maxInputTokens: 100_000,
  maxOutputTokens: 4000,
  capabilities: { toolCalling: true, imageInput: true },
};

export function activate(context: vscode.ExtensionContext) {
  let replies: Reply[] = [];
  let requests: Request[] = [];
  const provider: vscode.LanguageModelChatProvider = {
    provideLanguageModelChatInformation: () => [MODEL, { ...MODEL, id: 'unproven', name: 'Unproven' }],
    // One rare character takes far more tokens than Swarm would estimate.
    provideTokenCount: async (_model, text) => (typeof text === 'string' ? (text.split('§').length - 1) * 3 : 0),
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
      const reply = replies.length > 0 ? replies.shift() : 'Done.';
      requests.push({ messages, tools: tools.map(({ name }) => name), schemas: tools.map((tool) => tool.inputSchema) });
      for (const part of [reply].flat()) {
        if (part instanceof Error) throw part;
        if (part === undefined) await new Promise(() => undefined);
        else if (typeof part === 'string') progress.report(new vscode.LanguageModelTextPart(part));
        else progress.report(new vscode.LanguageModelToolCallPart(`call-${requests.length}`, part.name, part.input));
      }
    },
  };
  // By its name it would be the default.
  const silent: vscode.LanguageModelChatProvider = {
    provideLanguageModelChatInformation: () => [{ ...MODEL, id: 'claude-sonnet-9' }],
    provideTokenCount: async () => 0,
    provideLanguageModelChatResponse: async () => undefined,
  };
  context.subscriptions.push(
    vscode.lm.registerLanguageModelChatProvider('test', provider),
    vscode.lm.registerLanguageModelChatProvider('claude-code', silent),
  );
  return {
    /** Sets the next replies, and returns the list that their requests will be added to. */
    play(...script: Reply[]): Request[] {
      replies = script;
      return (requests = []);
    },
  };
}
