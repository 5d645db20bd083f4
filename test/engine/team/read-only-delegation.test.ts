import { expect, test } from 'vitest';
import { bash, cast, NO_SANDBOX, read, rule, write } from '../../support/acting';
import { byAgent, call, play, setUp } from '../../support/harness';
import { delegate } from '../../support/scripts';

const WAIT = call('Wait');
const files = { 'a.txt': 'old\n' };
const ATTEMPTS = [
  read('a.txt'),
  write('b.txt'),
  bash('echo new > a.txt'),
  bash(`node -e "require('fs').writeFileSync('c.txt', '')"`),
  bash(`node -e "require('fs').writeFileSync('d.txt', '')"`, { unsandboxed: true }),
  bash('cat a.txt'),
];

test.each([
  ['in the sandbox', {}],
  ['without one', NO_SANDBOX],
  ['without one, where the user allows the program', { ...NO_SANDBOX, permission: { bash: { 'node *': 'allow' } } }],
])('a read-only child reads and changes nothing, %s, whatever its file allows', async (_, config) => {
  const world = await cast(
    { root: [[delegate('kid', { agent: 'worker', readonly: true }), WAIT]], kid: ATTEMPTS },
    { files, config, mode: 'auto', attended: false, agents: { worker: { rules: [rule('*', '*', 'allow')] } } },
  );
  await world.run.settled();
  expect(world.results('kid').map(({ isError }) => Boolean(isError))).toEqual([false, true, true, true, true, false]);
  expect([world.read('a.txt'), ...['b.txt', 'c.txt', 'd.txt'].filter(world.exists)]).toEqual(['old\n']);
});

test("a read-only lead's team is read-only too, also after a resume, and its siblings are not", async () => {
  const world = await setUp(
    byAgent({
      root: [[delegate('boss', { budget: 1, read_only: 'true' }), delegate('free'), WAIT]],
      boss: [[delegate('kid', { readonly: false }), WAIT]],
      kid: ['Nothing yet.', write('kid.txt')],
      free: [write('free.txt')],
    }),
  );
  const first = await world.open({ task: 'Look.', mode: 'edits' });
  await first.run.settled();
  await first.run.close();
  const { run, agent, results } = await world.open({ resume: first.run.id });
  await run.send({ type: 'message', agent: agent('kid').id, text: 'Go on.' });
  await run.settled();
  expect(results('kid')).toMatchObject([{ isError: true }]);
  expect(['kid.txt', 'free.txt'].filter(world.exists)).toEqual(['free.txt']);
});

test('a read-only child cannot be given files to write', async () => {
  const { results, agent } = await play(byAgent({ root: [delegate('kid', { readonly: true, files: ['src'] })] }));
  expect(results('root')[0]).toMatchObject({ isError: true, text: expect.stringContaining('read-only') });
  expect(agent('kid')).toBeUndefined();
});
