import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { finished } from 'node:stream';
import { codeOf } from '../../protocol/errors';
import { ModelError } from '../errors';
import { parsed, type Incoming } from './event-stream';
import { failureFrom } from './failures';
import { LONGEST_ERROR, startOf } from './wire';

/** As `fetch` has it. A firewall that drops packets would otherwise pass for a model that thinks. */
const CONNECT_SECONDS = 10;

const POOL = { keepAlive: true, maxFreeSockets: Infinity };
const PLAIN = { request: http.request, ready: 'connect', agent: new http.Agent(POOL) };
const SECURE = { request: https.request, ready: 'secureConnect', agent: new https.Agent(POOL) };

export interface Target {
  url: string;
  headers: Record<string, string>;
}

/** Posts over Node's own HTTP client, which takes far less processor time for a stream than `fetch` does. */
export async function post(target: Target, body: string | Uint8Array, signal: AbortSignal): Promise<Incoming> {
  const response = await send(target, body, signal);
  const { statusCode: status = 0 } = response;
  if (status >= 300) {
    const said = await startOf(response, LONGEST_ERROR);
    if (status < 400) throw new ModelError('transient', 'unexpected redirect', { unreachable: true });
    const fields = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
    throw failureFrom(parsed(said) ?? said, status, new Headers(fields));
  }
  return {
    type: response.headers['content-type'] ?? '',
    close: () => void response.destroy(),
    read: (take) =>
      new Promise((resolve, reject: (error: Error) => void) => {
        finished(response, (error) => (error ? reject(error) : resolve()));
        response.on('data', (chunk: Buffer) => {
          try {
            if (!response.destroyed) take(chunk);
          } catch (error) {
            reject(error as Error);
            response.destroy();
          }
        });
      }),
  };
}

function send(target: Target, body: string | Uint8Array, signal: AbortSignal): Promise<IncomingMessage> {
  const { url, headers } = target;
  const { request, agent, ready } = url.startsWith('https:') ? SECURE : PLAIN;
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    const outgoing = request(url, { method: 'POST', headers, agent, signal }, (response) => {
      isAnswered = true;
      resolve(response);
    });
    outgoing.once('socket', (socket) => {
      if (outgoing.reusedSocket) return;
      const giveUp = () =>
        outgoing.destroy(new ModelError('transient', `no connection in ${CONNECT_SECONDS} s`, { unreachable: true }));
      const timer = setTimeout(giveUp, CONNECT_SECONDS * 1000);
      for (const event of [ready, 'close']) socket.once(event, () => clearTimeout(timer));
    });
    outgoing.on('error', (error) => {
      // The server had closed this idle connection, and never saw the request.
      const isStale = !isAnswered && outgoing.reusedSocket && /ECONNRESET|EPIPE/.test(String(codeOf(error)));
      if (isStale) resolve(send(target, body, signal));
      else reject(error);
    });
    outgoing.end(body);
  });
}
