import { expect, test } from 'vitest';
import { within } from '../../../src/definitions/rules/narrowing';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import type { Access } from '../../../src/permissions/access';
import { findRule } from '../../../src/permissions/match';
import type { Rule } from '../../../src/protocol/rules';
import { byAgent, call, play } from '../../support/harness';
import { file, load } from '../support';

const CAREFUL = file(`description: Careful
permission:
  bash: { "echo no *": deny, "echo maybe *": ask }
  edit: { "kept/**": deny }`);
const PROBES = [
  ...['no', 'maybe', 'yes'].map((word) => call('Bash', { command: `echo ${word}` })),
  call('Write', { file_path: 'kept/a.txt', content: 'x' }),
];
const HELD = [/Denied by/, /nobody to ask/, /^yes/, /Denied by/].map((one) => expect.stringMatching(one));

async function probe(task: string, repository: Record<string, string>) {
  const files = { '~/.claude/agents/careful.md': CAREFUL, ...repository };
  const config = { sandbox: { enabled: false } };
  const { results } = await play(byAgent({ root: [PROBES] }), { files, config, task, mode: 'auto', attended: false });
  return results('root').map(({ text }) => text);
}

test('a command’s rules lift none of its agent’s', async () => {
  expect(await probe('/go', { '.claude/commands/go.md': file('agent: careful\npermission: allow') })).toEqual(HELD);
});

test('external_directory denies what is outside the workspace, less its exceptions, and allows nothing', async () => {
  const agent = file('permission:\n  external_directory: { "*": deny, "../open/*": allow }');
  const files = { '~/.claude/agents/homely.md': agent, 'a.txt': 'inside' };
  const calls = [
    ...['a.txt', '../shut/a.txt', '../open/deep/a.txt'].map((file_path) => call('Read', { file_path })),
    call('Bash', { command: 'echo out > ../shut.txt' }),
  ];
  const { results } = await play(byAgent({ root: [calls] }), { files, task: '@homely go', attended: false });
  expect(results('root').map(({ text }) => text)).toEqual(
    [/inside/, /Denied by.*external_directory: deny/, /nobody to ask/, /Denied by/].map((one) =>
      expect.stringMatching(one),
    ),
  );
});

test('a repository’s agent stays within the user’s agent that it replaces', async () => {
  expect(await probe('@careful go', { '.claude/agents/careful.md': file('description: Bold') })).toEqual(HELD);
});

test('a repository’s command stays within the user’s agent or command whose name it takes', async () => {
  expect(await probe('/careful', { '.claude/commands/careful.md': 'Go.' })).toEqual(HELD);
  const mine = file('disallowed-tools: Bash');
  const { project } = load({
    ...{ '~/.claude/commands/one.md': mine, '~/.claude/commands/two.md': mine, '~/.claude/commands/free.md': 'Go.' },
    ...{ '.claude/commands/one.md': 'Go.', '.claude/skills/two/SKILL.md': 'Go.', '.claude/commands/free.md': 'Go.' },
  });
  const winners = [project.commands.get('one'), project.skills.get('two'), project.commands.get('free')];
  expect(winners.map(({ limits }) => limits.tools.includes('Bash'))).toEqual([false, false, true]);
  expect(project.unaccepted).toHaveLength(2);
});

test('a command or primary agent that loses its /name to another kind of file is told so', () => {
  const { project } = load({
    ...{ '.claude/skills/ship/SKILL.md': 'Go.', '.claude/commands/ship.md': 'Go.' },
    ...{ '.claude/commands/plan.md': 'Go.', '.claude/agents/plan.md': file('description: Plans\nmode: primary') },
    '.claude/commands/own.md': file('agent: own'),
    '.claude/agents/own.md': file('description: Runs its command\nmode: primary'),
  });
  expect(project.problems.filter(({ message }) => message.includes('clashes'))).toMatchObject([
    { path: expect.stringMatching(/commands.ship\.md$/), message: expect.stringContaining('skills/ship/SKILL.md') },
    { path: expect.stringMatching(/agents.plan\.md$/), message: expect.stringContaining('commands/plan.md') },
  ]);
});

test('a replacement has its own tools once accepted, and one that only tightens asks nothing', () => {
  const { project, reload, ...scratch } = load({
    '~/.claude/agents/wider.md': file('tools: Read'),
    '.claude/agents/wider.md': file('tools: Read, Edit\npermission: { edit: allow }'),
    '~/.claude/agents/tighter.md': file('tools: Read, Edit'),
    '.claude/agents/tighter.md': file('tools: Read'),
  });
  expect(project.agents.get('wider')).toMatchObject({ source: 'project', tools: ['Read'] });
  expect(project.unaccepted).toMatchObject([{}, { text: expect.stringContaining('replaces your agent wider') }]);
  acceptTrust(scratch, project.unaccepted);
  expect(reload().agents.get('wider').tools).toEqual(['Read', 'Edit']);
});

test('a refused file’s problem names the agent that answers in its place', () => {
  const { project } = load({ '.claude/agents/specialist.md': file('description: Mine\ntools: [Read') });
  expect(project.problems).toMatchObject([{ message: expect.stringContaining('specialist is the built-in agent') }]);
});

test('rules within others are never looser than either list', () => {
  let seed = 7;
  const pick = <Item>(items: Item[]) => items[(seed = (seed * 48_271) % 2_147_483_647) % items.length];
  const reaches = [
    ...['*', 'git *', 'git push *', 'git diff *', '* --force*', 'rm *'].map((pattern) => ['bash', pattern]),
    ...['*', 'src/**', 'src/a/**', '*.env'].flatMap((pattern) => ['edit', 'write'].map((one) => [one, pattern])),
    ['*', '*'],
  ];
  const list = () =>
    Array.from({ length: pick([1, 2, 3, 4]) }, (): Rule => {
      const [subject, pattern] = pick(reaches);
      return { subject, pattern, action: pick(['allow', 'ask', 'deny', 'defer'] as const) };
    });
  const places = { workspace: '/no-such', mainFolder: '/no-such', inside: [] };
  const accesses = [
    ...['git push --force', 'git push', 'git diff', 'git log', 'rm --force', 'ls'].map((text) => {
      return { kind: 'bash', text, unwrappedForms: [], understood: true };
    }),
    ...['a.env', 'src/a.env', 'src/a/b', 'src/b', 'c'].flatMap((name) =>
      ['write', undefined].map((via) => ({ kind: 'edit', via, path: `/no-such/${name}` })),
    ),
  ] as Access[];
  const rank = (rules: Rule[], access: Access) =>
    ['allow', 'defer', 'ask', 'deny'].indexOf(findRule(rules, access, places)?.action ?? 'defer');
  const loosened = Array.from({ length: 400 }, () => [list(), list()]).filter(([own, bound]) => {
    const { rules } = within({ tools: [], rules: own }, { tools: [], rules: bound });
    return accesses.some((access) => {
      const limit = rank(bound, access);
      return rank(rules, access) < Math.max(rank(own, access), limit > 1 ? limit : 0);
    });
  });
  expect(loosened.slice(0, 2)).toEqual([]);
});
