import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { byAgent, call, setUp } from '../../support/harness';
import { delegate, gate, read, write } from '../../support/scripts';
import { CLI, swarmLine } from '../pseudo-terminal';

function piped({ folder, env, modelFlags }, ...args: string[]) {
  const child = spawn(process.execPath, [CLI, 'run', ...args, ...modelFlags], { cwd: folder, env });
  onTestFinished(() => void child.kill());
  child.stdin.on('error', () => {});
  const result = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return { stdin: child.stdin, result: result.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}

function give(world, input: string | Buffer, ...args: string[]) {
  const { stdin, result } = piped(world, ...args);
  stdin.end(input);
  return result;
}

test('--continue sends a follow-up, even of one word, to the latest run', async () => {
  const world = await setUp(byAgent({ root: ['First.', 'Second.', 'Third.'] }));
  const { swarm, modelFlags, server } = world;
  expect(await swarm('run', '--continue', 'More', ...modelFlags)).toMatchObject({
    code: 2,
    stderr: 'This folder has no runs.\n',
  });
  await swarm('run', 'Older.', ...modelFlags);
  await swarm('run', 'Newer.', ...modelFlags);
  expect(await swarm('run', '--continue', 'More', ...modelFlags)).toMatchObject({ code: 0, stdout: 'Second.\n' });
  expect(server.turns.at(-1)).toMatchObject({ task: expect.stringContaining('Newer.'), news: 'More' });
  expect(await give(world, 'a log', '--continue', 'Why?')).toMatchObject({ code: 0, stdout: 'Third.\n' });
  expect(server.turns.at(-1).news).toMatch(/^Why\?[^]*a log/);
  expect(await swarm('run', '--continue')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Give a message'),
  });
  expect(await swarm('run', '--continue', '--plan', 'x')).toMatchObject({ code: 2 });
});

test('piped input joins the task as text, and a child can read it', async () => {
  const world = await setUp(
    byAgent({
      root: [({ task }) => [delegate('kid', { task: /Read: (.*)/.exec(task)[1] }), call('Wait')]],
      kid: [({ task }) => read(/\S+piped-input\.txt/.exec(task)[0])],
    }),
  );
  const { code, stderr } = await give(world, '/build agent budget 500\n+a line\n', 'Review this', '--budget', '2');
  expect([code, stderr]).toEqual([0, expect.stringContaining('1/2 agents')]);
  expect(world.server.turns[0].task).toMatch(/^Review this[^]*<attachment .*\n\/build agent budget 500\n\+a line/);
  expect(world.server.turnsOf('kid')[1].results[0]).toContain('+a line');
});

test.each([
  ['UTF-8 with a BOM', Buffer.from('\uFEFFFix the café.\r\nNow.\r\n')],
  ['UTF-16', Buffer.from('\uFEFFFix the café.\r\nNow.\r\n', 'utf16le')],
])('without a task, input in %s is the task', async (_, input) => {
  const world = await setUp(() => 'Done.');
  expect(await give(world, input)).toMatchObject({ code: 0 });
  expect(world.server.turns[0].task).toMatch(/^Fix the café\.\nNow\.\n/);
});

test.each([
  [/over 3.75 MB/, 'x'.repeat(4e6)],
  [/has room for/, 'many words '.repeat(100_000)],
  [/neither text nor/, '\0\x01\x02\0\0'],
])('input that cannot be sent is refused: %s', async (message, input) => {
  const world = await setUp(() => 'Done.');
  expect(await give(world, input, 'Look.')).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(world.server.turns).toEqual([]);
});

test('an open but silent pipe holds up neither the start nor the end', async () => {
  const world = await setUp(() => 'Done.');
  expect(await piped(world, 'Go.').result).toMatchObject({ code: 0, stdout: 'Done.\n' });
});

test('input that comes late reaches the root when it ends', async () => {
  const kid = gate('Done.');
  const world = await setUp(byAgent({ root: [[delegate('kid'), call('Wait')]], kid: [kid.reply] }));
  const { stdin, result } = piped(world, 'Go.');
  await expect.poll(() => world.server.turnsOf('kid').length).toBe(1);
  stdin.end('late words');
  await expect.poll(() => world.server.turnsOf('root')[1]?.news).toContain('late words');
  kid.open();
  expect(await result).toMatchObject({ code: 0 });
});

test.runIf(process.platform !== 'win32')('swarm changes names the writers, has --stat and survives head', async () => {
  const world = await setUp(
    byAgent({
      root: [[delegate('api'), delegate('docs', { after: ['api'], isolation: 'worktree' }), call('Wait')]],
      api: [[write('big.txt', 'line\n'.repeat(50_000)), write('both.txt', 'a\n')]],
      docs: [read('both.txt'), [write('both.txt', 'a\nb\n'), write('docs.txt')]],
    }),
  );
  world.commitAll();
  await world.swarm('run', 'Go.', '--mode', 'edits', ...world.modelFlags);
  expect((await world.swarm('changes', '--stat')).stdout.trimEnd().split('\n')).toEqual([
    'created  big.txt  +50000 -0  by api',
    'created  both.txt  +2 -0  by api, docs',
    'created  docs.txt  +1 -0  by docs',
    '3 files  +50003 -0',
  ]);
  const line = `{ ${swarmLine({}, 'changes')}; echo "exit $?" >&2; } | head -1`;
  const shell = spawn('sh', ['-c', line], { cwd: world.folder, env: world.env });
  expect(await Promise.all([text(shell.stdout), text(shell.stderr)])).toEqual([
    'created  big.txt  +50000 -0  by api\n',
    'exit 0\n',
  ]);
});
