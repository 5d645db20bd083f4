import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { submit } from '../../backlog/support/team';
import { backlogWorld, CLEAN } from '../../backlog/support/world';

const CLI = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));

/** Runs `swarm backlog` in a terminal from util-linux's `script`, and types each answer when its question shows. */
async function converse(
  { folder, env },
  action: string,
  answers: [shown: string, typed: string, first?: () => unknown][],
) {
  const terminal = spawn('script', ['-qec', `'${process.execPath}' '${CLI}' backlog ${action}`, '/dev/null'], {
    cwd: folder,
    env,
  });
  onTestFinished(() => void terminal.kill());
  const exited = once(terminal, 'exit');
  let screen = '';
  terminal.stdout.on('data', (text) => (screen += text));
  let answered = 0;
  for (const [shown, typed, first] of answers) {
    await expect.poll(() => screen.slice(answered), { timeout: 100_000 }).toContain(shown);
    await first?.();
    answered = screen.length;
    terminal.stdin.write(`${typed}\n`);
  }
  expect((await exited)[0], screen).toBe(0);
  return screen;
}

test.runIf(process.platform === 'linux')(
  'at a terminal, the user plans, approves and merges',
  { timeout: 200_000 },
  async () => {
    const extras = { title: 'Extras' };
    const replies = [
      'For whom?',
      submit('pass', 'Agreed.', { tickets: [extras] }),
      submit('pass', 'Added.', { tickets: [extras, { title: 'Sign in', blocked_by: ['Extras'] }] }),
    ];
    const world = await backlogWorld(
      ({ role, step, task }) => role === 'po' && (task.includes('is archived') ? replies[1] : replies[step]),
      {
        backlog: { check: undefined, plan: 'README.md' },
        files: { '.swarm/config.yaml': 'backlog:\n  check: test -f sign-in.txt\n' },
      },
    );
    const other = await world.open();
    const talk = await converse(world, 'po login', [
      ['Accept, until', 'y'],
      ['ends the conversation', 'Guests', () => other['session'].ensureLease()],
      ['Create these?', 'Add signing in'],
      ['Create these?', '2'],
      ['Create anyway?', 'y'],
      ['Create these?', '2', () => other.close()],
      ['Create anyway?', 'y'],
    ]);
    expect(talk).toMatch(/"Sign in" depends on "Extras"[^]*held by .* still waits[^]*Created: T-1\./);
    const run = await converse(world, 'run T-1', [['if `test -f sign-in.txt` passes', 'y']]);
    expect(run).toContain('[T-1 backlog-qa]');
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, merged`);
    expect(world.merged()).toContain('sign-in.txt');

    const afresh = await converse(world, 'archive', [
      ['start afresh', 'y'],
      ['Create these?', 'y'],
    ]);
    expect(afresh).toContain('Created: T-2.');
  },
);
