import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Reply, Request } from './provider/provider';

export const call = (name: string, input: object) => ({ name, input });
export const pathOf = (name: string) => path.resolve(vscode.workspace.workspaceFolders[0].uri.fsPath, name);

export function write(name: string, content: string | Buffer) {
  mkdirSync(path.dirname(pathOf(name)), { recursive: true });
  writeFileSync(pathOf(name), content);
}

/** Waits for a value that is not falsy, and returns it. */
export async function until<Value>(look: () => Value): Promise<Value> {
  for (let tries = 0; tries < 1200; tries++, await sleep(50)) {
    const value = look();
    if (value) return value;
  }
  throw new Error(`This never came true: ${look}`);
}

/** Starts one agent on the provider extension's model, which gives these replies and then says "Done." */
export async function start(...replies: Reply[]): Promise<Request[]> {
  const provider = await vscode.extensions.getExtension('swarm.test-models').activate();
  // Swarm waits only three seconds for the first list of models.
  await vscode.lm.selectChatModels({ vendor: 'test' });
  const requests = provider.play(...replies);
  await vscode.commands.executeCommand('swarm.start', 'agent budget 0. Do the job.');
  return requests;
}

/** Plays tool calls to the end, and returns the parts of each one's result. */
export async function resultsOf(...calls: Reply[]): Promise<unknown[][]> {
  const requests = await start(...calls);
  const { messages } = await until(() => requests[calls.length]);
  await until(() => latest('agent.ended'));
  const parts = messages.flatMap(({ content }) => content);
  return parts.filter((part) => part instanceof vscode.LanguageModelToolResultPart).map(({ content }) => content);
}

export function textOf(parts: readonly unknown[]): string {
  return parts.map((part) => (part instanceof vscode.LanguageModelTextPart ? part.value : '')).join('');
}

/** The last event of this type in the newest run's journal. */
export function latest(type: string) {
  const workspaces = path.join(process.env.SWARM_HOME, 'workspaces');
  const runs = path.join(workspaces, readdirSync(workspaces)[0], 'runs');
  const lines = readFileSync(path.join(runs, readdirSync(runs).sort().at(-1), 'journal.jsonl'), 'utf8').split('\n');
  return lines
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .findLast((event) => event.type === type);
}
