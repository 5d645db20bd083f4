import { describe, expect, test } from 'vitest';
import { within } from '../../src/definitions/rules/narrowing';
import { readRules } from '../../src/definitions/rules/rules';
import { MODES } from '../../src/protocol/rules';
import { bash, NO_SANDBOX, rule } from '../support/acting';
import { byAgent, call, setUp } from '../support/harness';
import { answerTo, limits } from './policy';

const rules = readRules({ bash: 'read-only' }, { line: 1, warn: () => expect.unreachable() });
const answersTo = (line, policy) => Promise.all(MODES.map((mode) => answerTo(line, { ...policy, mode })));

describe('bash: read-only, whatever the user allows', () => {
  const everything = [rule('bash', '*', 'allow'), rule('bash', 'npm test *', 'allow')];
  const policy = { agent: limits(rules, ['Bash']), hasSandbox: () => true, user: everything, granted: everything };

  test.each([
    'git status --short && git log --oneline -5',
    'git diff HEAD | head -50',
    'git -C packages/api diff --stat',
    'git merge-base main HEAD',
    'git ls-files | cut -d/ -f1 | sort | uniq -c | sort -rn',
    "cd src && sed -n '1,40p' a.ts | nl",
    'tree -L 2 -I node_modules; wc -l src/*.ts 2>/dev/null',
  ])('runs %j', async (line) => expect(await answersTo(line, policy)).toEqual(['allow', 'allow', 'allow']));

  test.each([
    'npm test',
    'ls && npm test',
    'ls $(npm test)',
    'ls | xargs rm',
    'ls > "$TMPDIR/list"',
    'git commit -m x',
    'git tag v1',
    'git -C . -c core.pager=x log',
    'sort -ro a a',
    'sort --compress-program=x a',
    'uniq a b',
    'uniq - b',
    'uniq -- -a -b',
    'tree -ao a',
    "sed -n '1w a' b",
    'sed -n 1p a -i',
    'bash -c ls',
    'find . -delete',
  ])('refuses %j', async (line) => expect(await answersTo(line, policy)).toEqual(['deny', 'deny', 'deny']));
});

test('bash: read-only approves nothing', async () => {
  const agent = limits(rules);
  expect(await answerTo('ls', { agent, user: [rule('bash', '*', 'ask')] })).toBe('ask');
  for (const line of ['cat .env', 'git -C ../other log', 'git -C src show ../../file', 'git -C .. branch']) {
    expect(await answerTo(line, { agent }), line).toBe('ask');
  }
  const narrowed = within(limits([rule('bash', 'git log *', 'ask')]), agent);
  expect(await answerTo('git log', { agent: limits(narrowed.rules) })).toBe('ask');
});

test('a coordinator and a lead look for themselves, and their team runs the rest', async () => {
  const looks = [bash('git log --format=%s | head -1'), bash('touch made'), bash('echo 1 > made')];
  const delegate = (name, more) => call('DelegateTask', { name, task: 'Make it.', ...more });
  const world = await setUp(
    byAgent({
      root: [looks, delegate('boss', { agent: 'lead', budget: 1 })],
      boss: [looks, delegate('worker', { agent: 'specialist' })],
      worker: [bash('touch by-worker')],
    }),
    { attended: false },
  );
  world.commitAll();
  const { run, results } = await world.open({ task: 'Do the job.', mode: 'auto', budget: 2 });
  await run.settled();
  for (const name of ['root', 'boss']) {
    const [log, touch, redirect] = results(name).map(({ text }) => text);
    expect(log).toMatch(/^Start\n/);
    expect(world.server.turnsOf(name)[0].tools).not.toContain('BashOutput');
    expect(touch).toMatch(/only read-only commands.*`touch made` is not one\. For files, use Read.*delegate it/);
    expect(redirect).toMatch(/Delegate the change\.$/);
  }
  expect(['made', 'by-worker'].map(world.exists)).toEqual([false, true]);
});

test('without a sandbox, the reviewer reads freely and no blanket allow runs more', async () => {
  const world = await setUp(byAgent({ root: [bash('git diff HEAD | head'), bash('sh fix.sh'), bash('sh check.sh')] }), {
    files: {
      'fix.sh': 'touch fixed\n',
      'check.sh': 'echo checked\n',
      '~/.swarm/config.yaml': 'permission: { bash: { "*": allow, "sh check.sh": allow } }',
    },
    config: NO_SANDBOX,
    attended: false,
  });
  world.commitAll();
  world.write({ 'fix.sh': 'touch fixed # changed\n' });
  const { run, results } = await world.open({ task: '@reviewer review', mode: 'auto' });
  await run.settled();
  expect(results('root').map(({ text }) => text)).toEqual([
    expect.stringContaining('+touch fixed # changed'),
    expect.stringContaining('reviewer may not edit, and no sandbox'),
    expect.stringMatching(/^checked/),
  ]);
  expect(world.exists('fixed')).toBe(false);
});
