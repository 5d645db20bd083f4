import { afterAll, beforeAll, expect, test } from 'vitest';
import { setUpNetwork } from '../../src/cli/network';
import { setDirect } from '../../src/models/network';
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
} from './wire';

// As in the command with no proxy. The other files go through `fetch`, as the extension does.
beforeAll(() => setUpNetwork({}));
afterAll(() => setDirect(false));

const half = delta({ content: 'Half' });

test.each([
  ['just ends', stream(half), 'no answer'],
  ['loses its connection', dropped(half), 'no answer'],
  ['stalls', stalled(half), 'stalled'],
  ['reports an error', stalled(half, { error: { code: 502, message: 'Gone' } }), 'server error'],
  ['is refused', json(429, {}, { 'retry-after': '1' }), 'rate limited'],
])('a request that %s is sent again', async (_, broken, reason) => {
  const { ask, told, requests } = await connect('custom/m', [broken, says('Whole')], {
    provider: { stall_seconds: 1 },
  });
  expect([(await ask({ messages: [user('né 🐝')] })).message.text, told.text, told.delays[0].reason]).toEqual([
    'Whole',
    'Whole',
    reason,
  ]);
  expect(requests[1].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'content-type': 'application/json' });
  expect(requests[1].headers['sec-fetch-mode']).toBeUndefined();
  expect(requests[1].body.messages[1].content).toBe('né 🐝');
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
  await setUpNetwork({});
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
