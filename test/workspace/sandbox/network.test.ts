import { once } from 'node:events';
import { createServer } from 'node:http';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { act, bash } from '../../support/acting';
import { needSandbox } from './support';

const files = {
  'serve.cjs': `require('http').createServer((_, response) => response.end('the app'))
    .listen(0, process.argv[2], function () { require('fs').writeFileSync('port', String(this.address().port)) })`,
  'get.cjs': `const port = require('fs').readFileSync('port');
    fetch('http://127.0.0.1:' + port).then((response) => response.text(), () => 'no answer').then(console.log)`,
};

beforeEach(needSandbox);

test.each([
  [true, '127.0.0.1'],
  [false, '127.0.0.1'],
  [false, ''],
])(
  'with network %s, a dev server on %j is reachable from the browser and from other commands',
  async (network, host) => {
    const lines = [
      bash(`node serve.cjs ${host}`, { run_in_background: true }),
      bash('until [ -s port ]; do sleep 0.05; done; node get.cjs'),
    ];
    const { texts, read, run } = await act(lines, { files, config: { sandbox: { network } } });
    const browse = () =>
      fetch(`http://127.0.0.1:${read('port')}`).then(
        (response) => response.text(),
        () => 'no answer',
      );
    expect(texts[1]).toBe('the app\n[Exit code 0.]');
    await expect.poll(browse).toBe('the app');
    await run.close();
    await expect.poll(browse).toBe('no answer');
  },
);

test.runIf(process.platform === 'linux').each([
  [true, 'outside'],
  [false, 'no answer'],
])('with network %s, a server outside the sandbox gives %j', async (network, answer) => {
  const server = createServer((_, response) => response.end('outside'));
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const port = String(server.address().port);
  const { texts } = await act([bash('node get.cjs')], { files: { ...files, port }, config: { sandbox: { network } } });
  expect(texts[0]).toBe(`${answer}\n[Exit code 0.]`);
});
