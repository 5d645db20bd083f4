import * as vscode from 'vscode';

const SCHEME = 'swarm-backlog';

/** Read-only editors for results and proposals. Each address carries its own text. */
export function provideTexts(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => uri.query,
  });
}

export function showing(name: string, text: string): Required<Omit<vscode.Command, 'tooltip'>> {
  const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name.replaceAll('/', ' ')}.md`, query: text });
  return { title: 'Open', command: 'vscode.open', arguments: [uri] };
}

export async function showText(name: string, text: string): Promise<void> {
  const opening = showing(name, text);
  await vscode.commands.executeCommand(opening.command, ...(opening.arguments as unknown[]));
}
