import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { connect, type AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFor } from '../../support/harness';
import { json, says, serve } from '../wire';

/** Loopback, by an address that is not exempt from the proxy. */
const DISTANT = '[::ffff:7f00:1]';

/** The command, and a model behind TLS with a certificate of its own making. */
async function secureModel() {
  const { swarm, env, folder, read, path } = scratchFor();
  const making = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem';
  const names = ['-subj', '/CN=model', '-addext', 'subjectAltName=IP:127.0.0.1,IP:::ffff:7f00:1'];
  execFileSync('openssl', [...making.split(' '), ...names], { cwd: folder, stdio: 'pipe' });
  const server = createServer({ key: read('key.pem'), cert: read('cert.pem') }, (request, response) =>
    request.resume().on('end', () => says('Hello.')(response, undefined)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const run = (host: string) => swarm('run', 'Go.', '--model', 'custom/m', '--base-url', `https://${host}:${port}/v1`);
  return { swarm, env, port, run, certificate: path('cert.pem') };
}

test('an unknown certificate is refused, and the run resumes as it says once the certificate is trusted', async () => {
  const { swarm, env, run, certificate } = await secureModel();
  const { code, stderr } = await run('127.0.0.1');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/self.signed.*NODE_EXTRA_CA_CERTS/)]);
  env.NODE_EXTRA_CA_CERTS = certificate;
  const resume = /Go on with: swarm (.*)/.exec(stderr)[1].split(' ');
  expect(await swarm(...resume)).toMatchObject({ code: 0, stdout: 'Hello.\n' });
});

test('HTTPS_PROXY is given its password, and a wrong one is named but not shown', async () => {
  const { env, port, run, certificate } = await secureModel();
  const proxy = await serve(json(502, {}));
  proxy.server.on('connect', ({ headers }, client) => {
    client.on('error', () => undefined);
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return client.end('HTTP/1.1 407 No\r\n\r\n');
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  const { host } = new URL(proxy.url);
  Object.assign(env, { NODE_EXTRA_CA_CERTS: certificate, HTTPS_PROXY: `http://me:mistyped@${host}` });
  const { code, stderr } = await run(DISTANT);
  expect([code, stderr]).toEqual([1, expect.stringContaining('Put USER:PASSWORD@ before its host')]);
  expect(stderr).not.toContain('mistyped');

  env.HTTPS_PROXY = `http://me:p%40ss@${host}`;
  expect(await run(DISTANT)).toMatchObject({ code: 0, stdout: 'Hello.\n' });
});
