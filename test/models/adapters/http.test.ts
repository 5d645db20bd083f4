import { once } from 'node:events';
import http from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { setUpNetwork } from '../../../src/cli/network';
import { isExempt } from '../../../src/cli/proxy-agent';
import { HttpClient } from '../../../src/models/adapters/http';
import { listModels } from '../../../src/models/setup';
import {
  connect,
  delta,
  DONE,
  dropped,
  finish,
  gatewayTo,
  json,
  KEY,
  says,
  serve,
  stalled,
  stream,
  user,
  type Responder,
} from '../wire';

const half = delta({ content: 'Half' });

test('a request carries its key, its type and its text intact', async () => {
  const { ask, requests } = await connect('custom/m', [says('Hi')]);
  await ask({ messages: [user('né 🐝')] });
  expect(requests[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'content-type': 'application/json' });
  expect(requests[0].body.messages[1].content).toBe('né 🐝');
});

test.each([
  ['just ends', stream(half), 'no answer'],
  ['loses its connection', dropped(half), 'no answer'],
  ['stalls', stalled(half), 'stalled'],
  ['reports an error', stalled(half, { error: { code: 502, message: 'Gone' } }), 'server error'],
])('a request that %s is sent again', async (_, broken, reason) => {
  const provider = reason === 'stalled' ? { stall_seconds: 1 } : {};
  const { ask, told } = await connect('custom/m', [broken, says('Whole')], { provider });
  expect([(await ask()).message.text, told.text, told.delays[0].reason]).toEqual(['Whole', 'Whole', reason]);
});

test.each([dropped(half, finish()), stalled(half, finish(), DONE)])(
  'a finished reply is kept however its response ends',
  async (answer) => {
    const { ask, requests } = await connect('custom/m', [answer]);
    expect([(await ask()).message.text, requests.length]).toEqual(['Half', 1]);
  },
);

test('a connection is reused, and replaced without a wait when the server has closed it', async () => {
  const hangUp: Responder = (response) => response.socket.destroy();
  const { ask, told, server } = await connect('custom/m', [says('One'), hangUp, says('Two')]);
  let connections = 0;
  server.on('connection', () => connections++);
  await ask();
  expect([(await ask()).message.text, told.delays, connections]).toEqual(['Two', [], 2]);
});

test('https to a server that speaks plain HTTP says so', async () => {
  const { url } = await serve(says('Hi'));
  const { ask } = gatewayTo(url.replace('http:', 'https:'), 'custom/m');
  await expect(ask()).rejects.toThrow(/does not speak TLS.*http:/);
});

test('a proxy of another kind is refused by the name of its variable', async () => {
  await expect(setUpNetwork({ HTTPS_PROXY: 'socks5h://proxy.invalid' })).rejects.toThrow(/HTTPS_PROXY/);
});

test('a stop closes the connection', async () => {
  let isClosed = false;
  const { ask, told } = await connect('custom/m', [
    (response, seen) =>
      stalled(half)(
        response.on('close', () => (isClosed = true)),
        seen,
      ),
  ]);
  const stop = new AbortController();
  const asked = ask({}, { signal: stop.signal });
  await expect.poll(() => told.text).toBe('Half');
  stop.abort(new Error('Stopped'));
  await expect(asked).rejects.toThrow('Stopped');
  await expect.poll(() => isClosed).toBe(true);
});

test('a wrong key, a redirect and a server that is off are each named', async () => {
  const elsewhere = await serve(says('Hi'));
  const { ask, close } = await connect('openai/m', [
    json(401, { detail: 'No' }),
    json(307, {}, { location: elsewhere.url }),
  ]);
  await expect(ask()).rejects.toThrow(/refused the key: No/);
  await expect(ask()).rejects.toThrow(/redirect/);
  await close();
  await expect(ask()).rejects.toThrow(/cannot be reached.*ECONNREFUSED/);
  expect(elsewhere.requests).toEqual([]);
});

test('a connection that is not made in ten seconds counts as unreachable', async () => {
  // The server never answers the TLS handshake.
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void (vi.useRealTimers(), server.close()));
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const failure = new HttpClient({}).post(url, {}, new AbortController().signal).catch((error) => error);
  await once(server, 'connection');
  vi.advanceTimersByTime(10_000);
  expect(await failure).toMatchObject({ message: 'no connection in 10 s', details: { unreachable: true } });
});

test("requests use the host's global agent, and outlast its idle timeout and the connect timeout", async () => {
  const original = http.globalAgent;
  http.globalAgent = new http.Agent({ keepAlive: true, timeout: 5000 });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void (vi.useRealTimers(), (http.globalAgent = original)));
  const timeouts = [];
  const { url } = await serve((...args) => {
    const sockets = Object.values(http.globalAgent.sockets).flat();
    timeouts.push(...sockets.map(({ timeout }) => timeout));
    vi.advanceTimersByTime(60_000);
    json(200, 'late')(...args);
  });
  const get = () => new HttpClient({}).getJson(url, new AbortController().signal);
  expect([await get(), await get(), timeouts]).toEqual(['late', 'late', [0, 0]]);
});

test('a compressed list of models is read', async () => {
  const list = gzipSync(JSON.stringify({ data: [{ id: 'small' }] }));
  const { url } = await serve((response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(list));
  expect(await listModels({ provider: 'custom', baseUrl: url, env: {} })).toEqual(['small']);
});

test.each([
  ['openai', (baseURL: string) => new OpenAI({ baseURL, apiKey: KEY }).models.list()],
  [
    'anthropic',
    (url: string) =>
      new Anthropic({ baseURL: new URL(url).origin, apiKey: KEY, authToken: null }).models.list({ limit: 1000 }),
  ],
])("%s gets the path and headers that its own SDK sends, the environment's included", async (provider, viaSdk) => {
  const env = {
    OPENAI_ORG_ID: 'org',
    OPENAI_PROJECT_ID: 'project',
    OPENAI_CUSTOM_HEADERS: 'X-Gate: a:b\r\nX-Team: c',
    ANTHROPIC_CUSTOM_HEADERS: 'X-Gate : d',
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { url, requests } = await serve(json(200, { data: [] }));
  await viaSdk(url);
  await listModels({ provider, baseUrl: url, key: KEY, env });
  const [theirs, ours] = requests.map(({ url: path, headers }) => ({
    path,
    ...Object.fromEntries(Object.entries(headers).filter(([name]) => !/^(x-stainless|sec-|user-|accept-)/.test(name))),
  }));
  expect(ours).toEqual(theirs);
  expect(ours).toHaveProperty('x-gate');
});

test.each([
  ['example.com', 'api.example.com', true],
  ['other.test, .Example.com', 'example.com', true],
  ['*.example.com:443', 'api.example.com', true],
  ['[::1]', '[::1]', true],
  ['example.com:8443', 'example.com', false],
  ['example.com,', 'notexample.com', false],
])('NO_PROXY=%s exempts %s: %s', (noProxy, host, expected) => {
  expect(isExempt(host, 443, noProxy)).toBe(expected);
});

test('a stop with the last chunk of a response leaves no uncaught error on its connection', async () => {
  const { url } = await serve((response) => response.end('all'));
  const stop = new AbortController();
  const response = await new HttpClient({}).post(url, {}, stop.signal);
  const closed = once(response.socket, 'close');
  response.on('data', () => stop.abort());
  await expect(closed).resolves.toEqual([false]);
});
