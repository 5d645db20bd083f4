import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findAgent, interpret } from '../../../src/definitions/addressing';
import { completions } from '../../../src/definitions/listing';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import { file, load } from '../support';

const agent = (name: string, more = '') => file(`name: ${name}\ndescription: Is ${name}\n${more}`);

test('project beats user beats plugin, and each clash is reported', () => {
  const { project, path } = load({
    '.claude/agents/deep/er/one.md': agent('One'),
    '~/.swarm/agents/one.md': agent('one'),
    '~/.config/opencode/agent/two.md': file('description: Has no name'),
    '.agents/plugins/kit/.claude-plugin/plugin.json': '{ "name": "kit" }',
    '.agents/plugins/kit/agents/two.md': agent('two'),
    '.agents/plugins/kit/agents/reviewer.md': agent('reviewer'),
    '.agents/plugins/no-manifest/agents/three.md': agent('three'),
  });
  const sources = ['one', 'two', 'reviewer', 'explorer', 'three'].map((name) => project.agents.get(name)?.source);
  expect(sources).toEqual(['project', 'user', 'built-in', 'built-in', 'plugin']);
  expect(project.problems.map((problem) => [problem.path, problem.message])).toEqual([
    [path('~/.swarm/agents/one.md'), expect.stringContaining('clashes with .claude/agents/deep/er/one.md')],
    [path('.agents/plugins/kit/agents/reviewer.md'), expect.stringContaining('this agent is @kit:reviewer')],
  ]);
});

test('a plugin that the configuration names brings agents, commands, skills and servers', () => {
  const { project, path } = load({
    '~/.swarm/config.yaml': 'plugins: [~/kit]',
    '~/kit/plugin.json': '{ "agents": ["./team/one.md"] }',
    '~/kit/team/one.md': agent('one', 'skills: pdf'),
    '~/kit/agents/unlisted.md': agent('unlisted'),
    '~/kit/commands/ship.md': 'Run ${CLAUDE_PLUGIN_ROOT}/ship.sh',
    '~/kit/skills/pdf/SKILL.md': file('description: Fills forms', 'Flatten first.'),
    '~/kit/skills/pdf/notes.md': 'Not a skill.',
    '~/kit/.mcp.json': '{ "db": { "command": "${CLAUDE_PLUGIN_ROOT}/db" } }',
  });
  expect(project.agents.get('one').prompt).toContain('Flatten first.');
  expect(project.agents.has('unlisted')).toBe(false);
  expect(project.commands.get('ship').body).toBe(`Run ${path('~/kit')}/ship.sh`);
  expect([...project.skills.keys()]).toEqual(['pdf']);
  expect(project.mcpServers.get('db')).toMatchObject({ command: `${path('~/kit')}/db` });
  expect(project.configurationPaths).toContain(path('~/kit/commands'));
});

test('documentation is skipped, a prompt without a header loads, and disable switches a weaker agent off', () => {
  const { project } = load({
    '.claude/agents/README.md': '# Ours',
    '.claude/agents/CONTRIBUTING.md': 'Be kind.',
    '.github/agents/poet.agent.md': '# Writes verse\nRhyme.',
    '.opencode/agent/explorer.md': file('disable: true', ''),
  });
  expect([...project.agents.values()].filter(({ source }) => source === 'project')).toMatchObject([
    { name: 'poet', description: 'Writes verse' },
  ]);
  expect(project.agents.has('explorer')).toBe(false);
});

test('links are followed once, and out of the repository only when accepted', () => {
  const world = load({ '.agents/agents/one.md': agent('one'), '.claude/x': '', '~/diary.md': 'Private.' });
  symlinkSync(world.path('.agents/agents'), world.path('.claude/agents'));
  symlinkSync(world.path('.agents/agents'), world.path('.agents/agents/loop'));
  symlinkSync(world.path('~/diary.md'), world.path('.agents/agents/diary.md'));
  const before = world.reload();
  expect([before.problems, before.agents.has('one'), before.agents.has('diary')]).toEqual([[], true, false]);
  acceptTrust(world, before.unaccepted);
  expect(world.reload().agents.has('diary')).toBe(true);
});

const FILES = {
  '.claude/agents/rev.md': agent('Revisão Geral', 'mode: subagent'),
  '.claude/agents/boss.md': agent('boss', 'mode: primary'),
  '.claude/commands/fix.md': file('argument-hint: [issue] [how]', 'Fix $1 by $2 for $10.50. All: $ARGUMENTS'),
  '.claude/commands/git/fix.md': 'From zero: $0, $ARGUMENTS[1]. State: !`git status`',
  '.claude/commands/audit.md': file('agent: rev', 'Audit it.'),
  '.claude/skills/pdf/SKILL.md': file('name: pdf\ndescription: Fills forms', "Use awk '{print $2}'."),
  '.claude/skills/lore/SKILL.md': file('description: Background\nuser-invocable: no'),
};

test.each([
  ['@revisao-geral look', 'call', 'Revisão Geral', 'look'],
  ['@Revisão Geral look\ncloser', 'call', 'Revisão Geral', 'look\ncloser'],
  ['@REV, look', 'call', 'Revisão Geral', 'look'],
  ['/boss plan it', 'lead', 'boss', 'plan it'],
  ['/swarm-coding an app', 'lead', 'coordinator', 'an app'],
  ['/fix 12 "a $1 patch"', 'lead', 'build', 'Fix 12 by a $1 patch for $10.50. All: 12 "a $1 patch"'],
  ['/git:fix a b', 'lead', 'build', 'From zero: a, b. State: (run `git status` and use its output here)'],
  ['/audit the parser', 'call', 'Revisão Geral', 'Audit it.\n\nthe parser'],
  ['/pdf tax.pdf', 'lead', 'build', expect.stringMatching(/skills.pdf\n\nUse awk '{print \$2}'.\n\ntax.pdf$/)],
  ['/usr/bin/env is missing', 'plain', undefined, '/usr/bin/env is missing'],
  ['@types/node is old', 'plain', undefined, '@types/node is old'],
])('%j is a %s to %s', (typed, kind, name, text) => {
  const addressed = interpret(typed, load(FILES).project, new Map());
  expect([addressed.kind, 'agent' in addressed ? addressed.agent.name : undefined, addressed.text]).toEqual([
    kind,
    name,
    text,
  ]);
});

test.each([
  ['/rev look', /subagent.*@revisao-geral/],
  ['@explorr look', /Did you mean @explorer/],
  ['@boss', /Say what boss should do/],
  ['/lore', /no command, skill or agent lore/],
])('%j is refused with a hint', (typed, hint) => {
  expect(() => interpret(typed, load(FILES).project, new Map())).toThrow(hint);
});

test('completion offers what can be called, and none of the backlog’s roles', () => {
  const { project } = load(FILES);
  const offered = completions(project).map(({ sign, name }) => sign + name);
  expect(offered).toEqual(
    expect.arrayContaining(['@revisao-geral', '/boss', '/fix', '/git-fix', '/pdf', '/swarm-coding']),
  );
  expect(offered.filter((name) => /^\/(?:revisao|lore)|backlog/.test(name))).toEqual([]);
  expect(completions(project).find(({ name }) => name === 'fix').hint).toBe('[issue] [how]');
  expect(findAgent('kit:boss', project, new Map()).name).toBe('boss');
});
