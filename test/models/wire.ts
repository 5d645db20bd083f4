import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { Gateway } from '../../src/models/gateway';
import type { CallOptions } from '../../src/models/models';
import type { ModelRequest } from '../../src/models/provider';
import { ModelSettings } from '../../src/models/settings';
import type { Message } from '../../src/protocol/conversation';
import type { Usage } from '../../src/protocol/usage';

export const KEY = 'test-key-0123456789';
export const READ = {
  name: 'Read',
  description: 'Reads.',
  parameters: { type: 'object', properties: { file_path: { type: 'string' } } },
};
export const PICTURE = { mediaType: 'image/png', base64: 'AAAA' };

export interface Seen {
  url: string;
  headers: IncomingHttpHeaders;
  body: ReturnType<typeof JSON.parse>;
  at: number;
}
export type Responder = (response: ServerResponse, seen: Seen) => unknown;

export const user = (said: string): Message => ({ role: 'user', text: said });
export const called = (id: string, args = '{}', name = 'Read'): Message => ({
  role: 'assistant',
  text: '',
  calls: [{ id, name, arguments: args }],
});
export const result = (callId: string, more = {}): Message => ({
  role: 'tool',
  callId,
  text: 'ok',
  isError: false,
  ...more,
});

/** An object becomes a `data:` event, and a string goes out as it is. */
export function frames(...events: (object | string)[]): string {
  return events.map((event) => (typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`)).join('');
}

export function open(response: ServerResponse) {
  return response.writeHead(200, { 'content-type': 'text/event-stream' });
}

export const stream =
  (...events: (object | string)[]): Responder =>
  (response) =>
    open(response).end(frames(...events));
export const dropped =
  (...events: (object | string)[]): Responder =>
  (response) =>
    open(response).write(frames(...events), () => response.socket.end());
export const stalled =
  (...events: (object | string)[]): Responder =>
  (response) =>
    open(response).write(frames(...events));
export const json =
  (status: number, body: unknown, headers = {}): Responder =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

export const delta = (content: object) => ({ choices: [{ index: 0, delta: content }] });
export const finish = (reason = 'stop') => ({ choices: [{ index: 0, delta: {}, finish_reason: reason }] });
export const usage = (input: number, output: number, more = {}) => ({
  choices: [],
  usage: { prompt_tokens: input, completion_tokens: output, ...more },
});
export const toolCall = (part: object, name?: string, args?: string) =>
  delta({ tool_calls: [{ ...part, function: { name, arguments: args } }] });
export const DONE = 'data: [DONE]\n\n';
export const says = (content: string) => stream(delta({ content }), finish(), DONE);

/** A server on loopback that gives each request the next answer, and the last one from then on. */
export async function serve(...answers: Responder[]) {
  const requests: Seen[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => '');
    const seen = { url: request.url, headers: request.headers, body: body && JSON.parse(body), at: Date.now() };
    answers[Math.min(requests.push(seen), answers.length) - 1](response, seen);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.closeAllConnections();
    return new Promise<void>((resolve) => server.close(() => resolve()));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, requests, close, server };
}

export interface Tuning {
  provider?: object;
  model?: object;
  concurrency?: number;
  firstBackoffMs?: number;
}

/** A gateway whose provider for `model` is at `url`. It records what the engine would be told. */
export function gatewayTo(url: string, model: string, tuning: Tuning = {}) {
  const settings = ModelSettings.parse({
    concurrency: tuning.concurrency,
    providers: { [model.split('/')[0]]: { base_url: url, ...tuning.provider } },
    models: { [model]: tuning.model ?? {} },
  });
  const { firstBackoffMs = 2 } = tuning;
  const gateway = new Gateway({ settings: () => settings, env: {}, storedKey: () => KEY, firstBackoffMs });
  const told = { text: '', restarts: 0, delays: [] as { reason: string; until?: number }[], wasted: [] as Usage[] };
  const ask = (request: Partial<ModelRequest> = {}, options: Partial<CallOptions> = {}) =>
    gateway.call(
      { model, system: 'Be brief.', tools: [READ], messages: [user('Go.')], ...request },
      {
        signal: new AbortController().signal,
        urgent: false,
        onText: (more) => (told.text += more),
        onRestart: () => Object.assign(told, { text: '', restarts: told.restarts + 1 }),
        onDelay: (reason, until) => told.delays.push({ reason, until }),
        admit: () => undefined,
        onAttemptEnd: (wasted) => wasted && told.wasted.push(wasted),
        ...options,
      },
    );
  return { gateway, told, ask };
}

export async function connect(model: string, answers: Responder[], tuning?: Tuning) {
  const server = await serve(...answers);
  const client = gatewayTo(server.url, model, tuning);
  return {
    ...server,
    ...client,
    /** Gets a reply, answers its calls, and returns the body of the request that replays it. */
    async replay() {
      const { message } = await client.ask();
      // Through JSON, as through the journal.
      const stored = JSON.parse(JSON.stringify(message));
      await client.ask({ messages: [user('Go.'), stored, ...message.calls.map(({ id }) => result(id))] });
      return server.requests.at(-1).body;
    },
  };
}
