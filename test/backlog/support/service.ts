import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { cleanUp } from './cleanup';

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** Sent as it is, in place of JSON. */
  text?: string;
}

export interface Seen {
  method: string;
  url: URL;
  headers: IncomingMessage['headers'];
  body;
  /** Whether it changes something. */
  writes: boolean;
}

/** A JSON service on loopback, with hooks for making it fail. It closes when the test ends. */
export async function startService(handle: (request: Seen) => Answer | Promise<Answer>) {
  const service = {
    url: '',
    requests: [] as (Seen & { status?: number })[],
    /** An answer from here is sent in place of handling the request. */
    before: undefined as ((request: Seen) => Answer | undefined | Promise<Answer | undefined>) | undefined,
    /** True drops the connection after the request has taken effect. */
    after: undefined as ((request: Seen) => boolean) | undefined,
  };
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const { method, headers } = incoming;
    const body = raw ? JSON.parse(raw) : undefined;
    const writes = body?.query ? body.query.startsWith('mutation') : method !== 'GET';
    const request = { method, headers, body, writes, url: new URL(incoming.url, service.url), status: 0 };
    service.requests.push(request);
    const answer = (await service.before?.(request)) ?? (await handle(request));
    if (service.after?.(request)) return void response.destroy();
    request.status = answer.status ?? 200;
    response.writeHead(request.status, { 'content-type': 'application/json', ...answer.headers });
    response.end(answer.text ?? JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => void (server.closeAllConnections(), server.close()));
  service.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return service;
}
