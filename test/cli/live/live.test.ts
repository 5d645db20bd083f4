import { expect, test } from 'vitest';
import { byAgent, call, hang, setUp } from '../../support/harness';
import { bash, delegate, gate, refuse, write } from '../../support/scripts';
import { openTerminal, swarmLine } from '../pseudo-terminal';

const onLinux = test.runIf(process.platform === 'linux');
const run = (world, ...args) => openTerminal(world, swarmLine(world, 'run', 'Go.', ...args));
const count = (text: string, part: string) => text.split(part).length - 1;
const PRICED = { '~/.swarm/config.yaml': 'models:\n  custom/scripted: { price: { input: 3, output: 15 } }\n' };

onLinux('the tree shows costs, checks, attempts and groups, and is drawn in place', async () => {
  const last = gate('Done.');
  const world = await setUp(
    (turn) =>
      turn.task.includes('Port three')
        ? refuse(400, 'No such thing.')(turn)
        : byAgent({
            root: [
              [
                delegate('Backend', { budget: 1 }),
                delegate('fix', { check: 'test -f fixed', attempts: 2 }),
                delegate('port', { task: 'Port {item}.', for_each: ['one', 'two', 'three'], check: 'true' }),
              ],
              'Waiting for the team.',
              ...Array(5).fill(({ news }) => (news.includes('from="Backend"') ? 'All finished.' : 'Still waiting.')),
            ],
            Backend: [delegate('api')],
            api: [last.reply],
            fix: [hang],
            'fix-2': [write('fixed')],
          })(turn),
    { files: PRICED },
  );
  world.commitAll();
  const terminal = run(world, '--budget', '8', '--mode', 'auto');
  await terminal.shows(/├ ○ Backend {2}waiting for 1 .*\$0\.\d\d\n│ └ ● api {2}thinking/);
  await terminal.shows(/⊘ fix.*not taken.*\n├ ✓ fix.*taken · checked/);
  await terminal.shows(/└ ✗ port {2}█{6}▓{4} 2 of 3 done, 1 failed · 2 checked.*\n {2}└ ✗ three {2}failed/);
  await terminal.shows(/\n\d:\d\d · 7\/8 agents · \d+k tokens · \$0\.\d\d\n> +Type to steer/);
  last.open();
  await terminal.shows('All finished.');
  expect(await terminal.leave()).toBe(0);
  expect(terminal.text()).toMatch(/✓ api {2}done · says so/);
  expect([count(terminal.text(), '○ Backend'), count(terminal.text(), '✓ Backend')]).toEqual([0, 1]);
  expect(terminal.modes().bracketedPasteMode).toBe(false);
});

onLinux('1,000 agents fit the window, also when it shrinks, and the one that asks is in view', async () => {
  const names = Array.from({ length: 99 }, (_, index) => `worker-${index}`);
  const leads = Array.from({ length: 10 }, (_, index) => `lead-${index}`);
  const asker = gate(bash('touch asked'));
  const world = await setUp((turn) => {
    if (turn.agent === 'root')
      return turn.step === 0 ? leads.map((name) => delegate(name, { budget: 99 })) : 'Waiting.';
    if (turn.agent.startsWith('lead'))
      return turn.step === 0 ? names.map((name) => delegate(`${name} of ${turn.agent}`)) : 'Waiting.';
    return turn.agent === 'worker-98 of lead-9' ? asker.reply(turn) : undefined;
  });
  const terminal = run(world, '--budget', '1000', '--concurrency', '1100', '--max-tokens', '0');
  await terminal.shows(/… 98\d more · 98\d at work\n.*1000\/1000 agents/);
  expect([count(terminal.text(), ' coordinator'), count(terminal.window(), ' coordinator')]).toEqual([1, 1]);
  terminal.resize(50, 20);
  await terminal.shows(/… 986 more/);
  asker.open();
  await terminal.shows(/lead-9.*\n.*\? worker-98 of lead-9 {2}needs approval[^]*wants to run/);
  expect(count(terminal.window(), '○ coordinator')).toBe(1);
  terminal.type('\x03');
  await terminal.shows('Interrupted.');
  expect(await terminal.code).toBe(130);
});

onLinux('typing steers the root, and a draft outlasts a question', async () => {
  const [asker, other] = [gate(bash('touch a')), gate('Done.')];
  const world = await setUp(
    byAgent({
      root: [[delegate('kid'), delegate('other'), call('Wait')], 'I will tell them.'],
      kid: [asker.reply],
      other: [other.reply],
    }),
  );
  const terminal = run(world);
  await terminal.shows('waiting for 2');
  terminal.type('Use tabz');
  await terminal.shows('> Use tabz');
  asker.open();
  await terminal.shows('wants to run touch a');
  other.open();
  await terminal.shows(/✓ other {2}done[^]*wants to run touch a/);
  terminal.type('y\r');
  await terminal.shows(/> y\n[^]*> Use tabz/);
  terminal.type('\x7fs.\r');
  await expect.poll(() => world.server.turnsOf('root').at(-1).news).toContain('Use tabs.');
  expect(await terminal.leave()).toBe(0);
  expect(world.exists('a')).toBe(true);
});

onLinux('a message reaches a waiting root at once, and a paste waits for Enter', async () => {
  const world = await setUp(
    byAgent({ root: [[delegate('kid'), call('Wait')], 'The kid is still at it.'], kid: [hang] }),
  );
  const terminal = run(world);
  await terminal.shows('waiting for 1');
  terminal.type('\x1b[200~How is\r\nit\r\x1b[201~');
  await terminal.shows('> How is↵it↵');
  terminal.type('going?\r');
  await terminal.shows(/going\?\nThe kid is still at it\.[^]*waiting for 1/);
  expect(world.server.turnsOf('root')[1].news).toContain('How is\nit\ngoing?');
  terminal.type('/no-such-command\r');
  await terminal.shows('Not sent:');
  terminal.type('\x1b[A');
  await terminal.shows(/> \/no-such-command *$/);
  terminal.type('\x03');
  await terminal.shows(/Type to steer.*$/);
  terminal.type('\x03');
  expect(await terminal.code).toBe(130);
});

onLinux.each([
  ['xterm', '\r'],
  ['xterm', '\x03'],
  ['dumb', '\r'],
])('with TERM=%s the app runs on through a reply, until %j', async (TERM, key) => {
  const server = `const s = require('http').createServer((_, r) => r.end('up')).listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', '' + s.address().port));`;
  const world = await setUp(
    byAgent({ root: [bash('node app.cjs', { run_in_background: true }), 'It is running.', 'Now it is blue.'] }),
    { files: { 'app.cjs': server } },
  );
  const terminal = openTerminal(world, swarmLine(world, 'run', 'Show it.', '--agent', 'build'), { env: { TERM } });
  await terminal.shows('wants to run node app.cjs');
  terminal.type('y\r');
  await terminal.shows(/It is running\.[^]*Reply/);
  await expect.poll(() => world.exists('port') && world.read('port')).toBeTruthy();
  const visit = () => fetch(`http://127.0.0.1:${world.read('port')}`).then((response) => response.text());
  if (TERM !== 'dumb') await terminal.shows(`Running, on port ${world.read('port')}: node app.cjs`);
  terminal.type('Make it blue.\r');
  await terminal.shows(/Now it is blue\.[^]*Reply/);
  expect(world.server.turns.at(-1).news).toContain('Make it blue.');
  expect(await visit()).toBe('up');
  terminal.type(key);
  expect(await terminal.code).toBe(0);
  expect(count(terminal.text(), 'It is running.')).toBe(1);
  await expect(visit()).rejects.toThrow('fetch failed');
});

onLinux('no escape sequence of a model reaches the terminal', async () => {
  const odd = '\x1b]0;title\x07\x9b2J\x1b[41m\r';
  const todos = [{ content: `todo ${odd}\nnext`, status: 'in_progress' }];
  const thinking = gate(call('AskUser', { question: `ask ${odd}`, options: [odd, 'b'] }));
  const world = await setUp(
    byAgent({
      root: [{ text: `said ${odd}`, calls: [call('TodoWrite', { todos })] }, thinking.reply, `answer ${odd}`],
    }),
  );
  const terminal = run(world, '--agent', 'build');
  await terminal.shows(/build {2}0\/1 · todo \uFFFD\]0;title.* next/);
  thinking.open();
  await terminal.shows('asks: ask');
  terminal.type('2\r');
  expect(await terminal.leave()).toBe(0);
  for (const sequence of ['\x1b]', '\x07', '\x9b', '\x1b[41m']) expect(terminal.raw()).not.toContain(sequence);
});

onLinux('a question that is taller than the window is printed whole', async () => {
  const lines = Array.from({ length: 60 }, (_, index) => `line ${index}`);
  const world = await setUp(byAgent({ root: [write('long.txt', lines.join('\n'))] }));
  const terminal = run(world, '--agent', 'build');
  await terminal.shows(/anything else.*\n> *$/);
  expect(terminal.text()).toContain(lines.map((line) => `+${line}`).join('\n'));
  terminal.type('y\r');
  expect(await terminal.leave()).toBe(0);
  expect([count(terminal.text(), '+line 59'), world.exists('long.txt')]).toEqual([1, true]);
});

onLinux('with piped input, the keyboard still answers prompts and replies', async () => {
  const world = await setUp(byAgent({ root: [bash('touch a'), 'Reviewed.'] }));
  const terminal = openTerminal(world, `echo piped words | ${swarmLine(world, 'run', 'Review', '--agent', 'build')}`);
  await terminal.shows('wants to run touch a');
  terminal.type('y\r');
  expect(await terminal.leave()).toBe(0);
  expect([world.server.turns[0].task, world.exists('a')]).toEqual([expect.stringContaining('piped words'), true]);
});

onLinux.each([
  ['%s < /dev/null', true],
  ['%s > answer.md && cat answer.md', true],
  ['%s | cat', false],
  ['CI=true %s', false],
  ['%s --json', false],
  ['set -m; %s & wait $!', false],
])('`%s` ends with the answer', async (line, isLive) => {
  const world = await setUp(() => 'The answer.');
  const terminal = openTerminal(world, line.replace('%s', swarmLine(world, 'run', 'Go.')));
  expect(await terminal.code).toBe(0);
  expect(terminal.text()).toContain('The answer.');
  expect(terminal.raw().includes('\x1b[')).toBe(isLive);
});

onLinux('Ctrl+Z gives the shell its terminal back, and fg goes on', async () => {
  const thinking = gate('The answer.');
  const world = await setUp(thinking.reply);
  const line = `set -m; ${swarmLine(world, 'run', 'Go.')}; echo Stopped.; read word; echo "Read $word."; fg > /dev/null`;
  const terminal = openTerminal(world, line);
  await terminal.shows('Type to steer');
  terminal.type('\x1a');
  await terminal.shows('Stopped.');
  terminal.type('this\r');
  await terminal.shows(/Read this\.[^]*Type to steer/);
  thinking.open();
  expect(await terminal.leave()).toBe(0);
});

onLinux('after Ctrl+D, even one from before the start, the answer ends the command', async () => {
  const terminal = run(await setUp(() => 'The answer.'));
  terminal.type('\x04');
  await terminal.shows('The answer.');
  expect(await terminal.code).toBe(0);
});

onLinux('closing the terminal closes the run', async () => {
  const world = await setUp(hang);
  const terminal = run(world);
  await terminal.shows('Type to steer');
  terminal.close();
  await expect.poll(async () => (await world.swarm('runs')).stdout).toContain('interrupted');
});

onLinux('a password that is asked for below the tree is not shown', async () => {
  const servers = { notes: { command: 'sh', args: ['-c', 'echo "$KEY" > given'], env: { KEY: '${input:key}' } } };
  const inputs = [{ id: 'key', type: 'promptString', description: 'Your key', password: true }];
  const world = await setUp(() => 'Done.');
  await world.swarm('run', 'Go.', ...world.modelFlags);
  world.write({ '.vscode/mcp.json': JSON.stringify({ servers, inputs }) });
  const terminal = run(world, '--continue', '--trust');
  await terminal.shows('asks for: Your key');
  terminal.type('open-sesame\r');
  expect(await terminal.leave()).toBe(0);
  expect(world.read('given')).toBe('open-sesame\n');
  expect(terminal.raw()).not.toContain('sesame');
});

onLinux("a warning of Node's own stays above the tree", async () => {
  const world = await setUp(hang, {
    files: { 'warn.cjs': "process.on('SIGWINCH', () => setTimeout(() => process.emitWarning('Take care.'), 200));" },
  });
  const terminal = openTerminal(world, swarmLine(world, 'run', 'Go.'), {
    env: { NODE_OPTIONS: `--require ${world.path('warn.cjs')}` },
  });
  await terminal.shows('Type to steer');
  terminal.resize(110, 24);
  await terminal.shows(/Take care\.[^]*● coordinator.*\n.*\n> +Type to steer.*$/);
  expect(count(terminal.text(), '● coordinator')).toBe(1);
});
