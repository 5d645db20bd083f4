import type { FromSidebar, Params, Requests, Result, ToSidebar } from '../../src/protocol/views/sidebar';
import { vscode } from '../vscode-api';

type Reply = Extract<ToSidebar, { type: 'reply' }>;
export type News = Exclude<ToSidebar, Reply>;

const waiting = new Map<number, (reply: Reply) => void>();
let lastId = 0;
let shownRun: string | undefined;

/** Sends a request to the extension. Rejects with a message for the user, which is empty if they cancelled it. */
export function request<Method extends keyof Requests>(
  method: Method,
  params: Params<Method>,
): Promise<Result<Method>> {
  const message: FromSidebar<Method> = { id: ++lastId, method, params, run: shownRun };
  return new Promise((resolve, reject) => {
    waiting.set(message.id, ({ result, error }) =>
      error === undefined ? resolve(result as Result<Method>) : reject(new Error(error)),
    );
    vscode.postMessage(message);
  });
}

export function listen(hear: (news: News) => void): void {
  window.addEventListener('message', ({ data }: MessageEvent<ToSidebar>) => {
    if (data.type === 'snapshot') shownRun = data.run.summary.id;
    if (data.type !== 'reply') return hear(data);
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  });
}
