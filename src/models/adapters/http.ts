// The one HTTP transport to model providers. It goes through the global agents of `node:http` and `node:https`, which
// VS Code and the command each set up for proxies and certificates. A bundled undici would pass VS Code's settings by,
// and `fetch` takes twice the processor time for a stream.
import type { ClientRequest, IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import request from 'simple-get';
import { codeOf } from '../../protocol/errors';
import { ModelError } from '../errors';
import { parseJson } from '../parse-json';
import { asFailure, failureFrom } from './failures';

/** Without a connect timeout, a firewall that drops packets would pass for a model that thinks. */
const CONNECT_SECONDS = 10;
const MAX_ERROR_BYTES = 100_000;
const MAX_JSON_BYTES = 32_000_000;

const COMMON_HEADERS = {
  accept: 'application/json',
  'user-agent': 'swarm',
  // VS Code's agent asks the server to close each connection unless the request says otherwise.
  connection: 'keep-alive',
};
const POST_HEADERS = { 'content-type': 'application/json', 'accept-encoding': 'identity' };

type HeaderFields = Record<string, string>;
type RequestOptions = Exclude<Parameters<typeof request>[0], string>;

/** Sends requests with one provider's headers. Every failure is a `ModelError`. */
export class HttpClient {
  private readonly headers: HeaderFields;
  private readonly postHeaders: HeaderFields;

  constructor(headers: HeaderFields) {
    this.headers = { ...COMMON_HEADERS, ...headers };
    this.postHeaders = { ...POST_HEADERS, ...this.headers };
  }

  /** Posts a body, as an object or as parts of encoded JSON, and returns the successful response unread. */
  post(url: string, body: object | Buffer[], signal: AbortSignal): Promise<IncomingMessage> {
    return exchange(url, this.postHeaders, signal, Array.isArray(body) ? body : [Buffer.from(JSON.stringify(body))]);
  }

  /** Returns the response's JSON, or `undefined` if it holds none. */
  async getJson(url: string, signal: AbortSignal): Promise<unknown> {
    return parseJson(await readText(await exchange(url, this.headers, signal), MAX_JSON_BYTES));
  }

  async postJson(url: string, body: object, signal: AbortSignal): Promise<unknown> {
    return parseJson(await readText(await this.post(url, body, signal), MAX_JSON_BYTES));
  }
}

/** Sends a GET, or with a body a POST, and throws for any response but a success. */
async function exchange(
  url: string,
  headers: HeaderFields,
  signal: AbortSignal,
  body?: Buffer[],
): Promise<IncomingMessage> {
  const { protocol, hostname, port, path } = urlToHttpOptions(new URL(url));
  const options = {
    protocol,
    hostname,
    port,
    path,
    headers,
    // Given a URL, simple-get would use `url.parse`, of which newer Nodes warn.
    url: '',
    // A redirect would carry the key to another address.
    followRedirects: false,
    // Node's default agent times out after 5 s of silence. Stalls are the watchdog's job.
    timeout: 0,
  };
  const { response, isOverTls } = await send(options, body, signal).catch((error: unknown) =>
    Promise.reject(asFailure(error)),
  );
  const { statusCode: status = 0 } = response;
  if (status < 300) return response;
  // VS Code hands on a proxy's refusal of a tunnel as if it were the provider's response.
  const isFromProxy = status === 407 || (protocol === 'https:' && !isOverTls);
  if (isFromProxy || status < 400) {
    response.destroy();
    throw asFailure(new Error(isFromProxy ? `Proxy response (${status})` : 'unexpected redirect'));
  }
  const text = await readText(response, MAX_ERROR_BYTES);
  throw failureFrom(parseJson(text) ?? text, status, response.headers);
}

function send(
  options: RequestOptions,
  body: Buffer[] | undefined,
  signal: AbortSignal,
): Promise<{ response: IncomingMessage; isOverTls: boolean }> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    // Joined only here, so that the copy is freed once it is sent. simple-get's types leave out the bytes that it takes.
    const bytes = (body && Buffer.concat(body)) as string | undefined;
    const outgoing = request({ body: bytes, ...options }, (error, response) => {
      clearTimeout(connectTimer);
      if (response) return resolve({ response, isOverTls: outgoing.socket instanceof TLSSocket });
      // The server had closed this idle connection, and never saw the request.
      const isStale = !signal.aborted && outgoing.reusedSocket && /ECONNRESET|EPIPE/.test(String(codeOf(error)));
      if (isStale) resolve(send(options, body, signal));
      else reject(asFailure(error));
    });
    const hangUp = (failure: ModelError) => {
      clearTimeout(connectTimer);
      reject(failure);
      outgoing.destroy();
    };
    // Node's `signal` option destroys the socket with an error, which nobody catches if the response is just ending.
    const onAbort = () => hangUp(asFailure(signal.reason));
    signal.addEventListener('abort', onAbort);
    const connectTimer = setTimeout(
      () => hangUp(new ModelError('transient', `no connection in ${CONNECT_SECONDS} s`, { unreachable: true })),
      CONNECT_SECONDS * 1000,
    );
    outgoing.once('close', () => signal.removeEventListener('abort', onAbort));
    onceConnected(outgoing, () => clearTimeout(connectTimer));
  });
}

/** A socket may be connected before the request gets it: one that is reused, or a tunnel through a proxy. */
function onceConnected(outgoing: ClientRequest, listener: () => void): void {
  outgoing.once('socket', (socket) => {
    if (outgoing.reusedSocket) listener();
    else if (socket instanceof TLSSocket) socket.once('secureConnect', listener);
    else if (socket.connecting) socket.once('connect', listener);
    else listener();
  });
}

/** Reads a body up to `maxBytes`, and hangs up on the rest. */
async function readText(response: AsyncIterable<Uint8Array>, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      if ((size += chunk.length) >= maxBytes) break;
    }
  } catch (error) {
    throw asFailure(error);
  }
  return new TextDecoder().decode(Buffer.concat(chunks).subarray(0, maxBytes));
}
