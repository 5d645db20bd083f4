import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { byAgent, call, play, setUp, start } from '../support/harness';

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('a page comes as Markdown, capped in size, and what is not a page is an error', async () => {
  const site = await serve(({ url }, response) => {
    if (url === '/gone') return void response.writeHead(404).end();
    if (url === '/loop') return void response.writeHead(302, { location: '/loop' }).end();
    if (url === '/zip') return void response.writeHead(200, { 'content-type': 'application/zip' }).end('PK');
    if (url === '/endless')
      return void response.writeHead(200, { 'content-type': 'text/plain' }).write('x'.repeat(3e6));
    response.writeHead(200, { 'content-type': 'text/html; charset=iso-8859-1' });
    response.end(Buffer.from('<script>bad()</script><h1>Café</h1><p>See <a href="/more">more</a>.</p>', 'latin1'));
  });
  const urls = [...['/', '/endless', '/gone', '/loop', '/zip'].map((path) => site + path), 'ftp://127.0.0.1/a'];
  const script = byAgent({ root: urls.map((url) => call('WebFetch', { url })) });
  const { results } = await play(script, { agent: 'build', mode: 'auto' });
  expect(results('root').map(({ text }) => text)).toEqual([
    `# Café\n\nSee [more](${site}/more).`,
    ...[/^x{30000}\n\n\[There is more/, /HTTP 404/, /redirects more than/, /not text/, /not an http/].map((one) =>
      expect.stringMatching(one),
    ),
  ]);
});

test('it asks once for a host, and again before following a redirect to another', async () => {
  const visits: string[] = [];
  const other = (await serve(({ url }, response) => response.end(`Visit ${visits.push(url)}`))).replace(
    '127.0.0.1',
    'localhost',
  );
  const site = await serve(({ url }, response) =>
    response.writeHead(302, { location: url === '/' ? '/away' : other }).end(),
  );
  const fetch = call('WebFetch', { url: site });
  const { run, answer, results } = await start(byAgent({ root: [fetch, fetch] }), { agent: 'build' });
  expect(await answer({ kind: 'always', scope: 'agent' })).toMatchObject({ rules: [{ pattern: '127.0.0.1' }] });
  expect(await answer({ kind: 'deny' })).toMatchObject({ target: `${other}/` });
  expect(await answer({ kind: 'once' })).toMatchObject({ target: `${other}/` });
  await run.settled();
  expect(results('root')).toMatchObject([{ isError: true }, { text: expect.stringContaining('Visit 1') }]);
});

test('the parts of a long page join up', async () => {
  const lines = Array.from({ length: 1500 }, (_, n) => `Line ${n} ${'x'.repeat(50)}`);
  const html = lines.map((line) => `<p class="${'y'.repeat(100)}">${line}</p>`).join('');
  const url = await serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(html));
  const calls = [0, 30_000, 60_000, 90_000].map((offset) => call('WebFetch', { url, offset }));
  const { results } = await play(byAgent({ root: [calls] }), { agent: 'build', mode: 'auto' });
  const parts = results('root').map(({ text }) => text.replace(/\n\n\[There is more.*/, ''));
  expect(parts.join('')).toBe(lines.join('\n\n'));
});

test('a page is decoded by the charset that its header names, or else as UTF-8', async () => {
  const pages: [type: string, encoding: BufferEncoding][] = [
    ['text/plain; Charset="ISO-8859-1"', 'latin1'],
    ['text/plain; charset=latin1, text/plain; charset=latin1', 'latin1'],
    ['text/plain; charset=unknown', 'utf8'],
    ['json', 'utf8'],
  ];
  const site = await serve(({ url }, response) => {
    const [type, encoding] = pages[Number(url.slice(1))];
    response.writeHead(200, { 'content-type': type }).end(Buffer.from('Café', encoding));
  });
  const calls = pages.map((_, index) => call('WebFetch', { url: `${site}/${index}` }));
  const { results } = await play(byAgent({ root: [calls] }), { agent: 'build', mode: 'auto' });
  expect(results('root').map(({ text }) => text)).toEqual(pages.map(() => 'Café'));
});

test('a page does not show a secret that was saved after the run began', async () => {
  const value = 'tk_9fQ2xLm7Rb4Zc8Vn1Hs6Yd3Wp5Ke0Ta';
  const url = await serve((_, response) => response.end(`Using ${value}`));
  const world = await setUp(
    byAgent({ root: [() => (world.write({ '.env': `API_TOKEN=${value}\n` }), call('WebFetch', { url }))] }),
    { files: { '.env': 'API_TOKEN=\n' } },
  );
  const { run, results } = await world.open({ task: 'Go.', agent: 'build', mode: 'auto' });
  await run.settled();
  expect(results('root')[0].text).toContain('Using [secret:API_TOKEN]');
});
