import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { byAgent, call, setUp } from '../support/harness';
import { delegate } from '../support/scripts';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

// util-linux's `script` gives the command a terminal.
test.runIf(process.platform === 'linux')('at a terminal, the person answers questions and prompts', async () => {
  const touch = (name) => call('Bash', { command: `touch ${name}` });
  const { folder, env, modelFlags, server, exists } = await setUp(
    byAgent({
      root: [call('AskUser', { question: 'Which colour?', options: ['red', 'blue'] }), delegate('kid')],
      kid: [touch('allowed'), touch('denied')],
    }),
  );
  const command = [process.execPath, CLI, 'run', 'Go.', ...modelFlags].map((word) => `'${word}'`).join(' ');
  const terminal = spawn('script', ['-qec', command, '/dev/null'], { cwd: folder, env });
  onTestFinished(() => void terminal.kill());
  const exited = once(terminal, 'exit');
  let screen = '';
  terminal.stdout.on('data', (text) => (screen += text));

  for (const [shown, typed] of [
    ['Which colour?', '2'],
    ['kid wants to run touch allowed', 'y'],
    ['kid wants to run touch denied', 'One is enough.'],
  ]) {
    await expect.poll(() => screen).toContain(shown);
    terminal.stdin.write(`${typed}\n`);
  }

  expect((await exited)[0]).toBe(0);
  expect(server.turnsOf('root')[1].results[0]).toContain('blue');
  expect([exists('allowed'), exists('denied')]).toEqual([true, false]);
  expect(server.turnsOf('kid')[2].results[0]).toContain('One is enough.');
});
