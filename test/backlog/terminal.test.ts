import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { submit } from './support/team';
import { backlogWorld, CLEAN } from './support/world';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Runs `swarm backlog` in a terminal from util-linux's `script`, and types each answer when its question shows. */
async function converse({ folder, env }, action: string, answers: Record<string, string>) {
  const terminal = spawn('script', ['-qec', `'${process.execPath}' '${CLI}' backlog ${action}`, '/dev/null'], {
    cwd: folder,
    env,
  });
  onTestFinished(() => void terminal.kill());
  const exited = once(terminal, 'exit');
  let screen = '';
  terminal.stdout.on('data', (text) => (screen += text));
  for (const [shown, typed] of Object.entries(answers)) {
    await expect.poll(() => screen, { timeout: 100_000 }).toContain(shown);
    terminal.stdin.write(`${typed}\n`);
  }
  expect((await exited)[0], screen).toBe(0);
}

test.runIf(process.platform === 'linux')(
  'at a terminal, the user plans, approves and merges',
  { timeout: 200_000 },
  async () => {
    const tickets = [{ title: 'Extras' }, { title: 'Sign in' }];
    const world = await backlogWorld(
      ({ role, step }) =>
        role !== 'po' ? undefined : step === 0 ? 'For whom?' : submit('pass', 'Agreed.', { tickets }),
      {
        backlog: { check: undefined },
        files: { '.swarm/config.yaml': 'backlog:\n  check: test -f sign-in.txt\n' },
      },
    );
    await converse(world, 'po login', {
      'Accept, until': 'y',
      'ends the conversation': 'Guests',
      'Create these?': '2',
    });
    await converse(world, 'run T-1', { 'if `test -f sign-in.txt` passes': 'y' });
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, merged`);
    expect(world.merged()).toContain('sign-in.txt');
  },
);
