import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findAgent, interpret } from '../../../src/definitions/addressing';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import { act, bash, read, write } from '../../support/acting';
import { byAgent, call, play, setUp } from '../../support/harness';
import { file, load } from '../support';

const agent = (body = 'Work.') => file('description: Works', body);
const json = JSON.stringify;
const pluginsOf = ({ agents }) => [...new Set([...agents.values()].flatMap(({ plugin }) => plugin ?? []))].sort();
const messages = ({ problems }) => problems.map(({ message }) => message).join('\n');

test('Claude Code’s plugins load where they are installed and on', () => {
  const cache = (name: string) => `~/.claude/plugins/cache/shop/${name}/1.0.0`;
  const names = ['on', 'off', 'stale', 'elsewhere', 'guard'];
  const world = load({
    ...Object.fromEntries(names.map((name) => [`${cache(name)}/agents/${name}.md`, agent()])),
    '~/.claude/settings.json': json({
      enabledPlugins: { 'on@shop': true, 'off@shop': false, 'stale@shop': true, 'guard@shop': true, 'gone@shop': true },
    }),
    '.claude/settings.json': json({ enabledPlugins: { 'off@shop': true, 'guard@shop': false } }),
  });
  const installs = Object.fromEntries(
    names.map((name) => [`${name}@shop`, [{ scope: 'user', installPath: world.path(cache(name)) }]]),
  );
  installs['stale@shop'][0].installPath += '-removed';
  Object.assign(installs['elsewhere@shop'][0], { scope: 'project', projectPath: world.path('~/other') });
  writeFileSync(world.path('~/.claude/plugins/installed_plugins.json'), json({ version: 2, plugins: installs }));

  const project = world.reload();
  expect(pluginsOf(project)).toEqual(['guard', 'on', 'stale']);
  expect(messages(project)).toMatch(/^The plugin gone@shop is not installed[^\n]*$/);
  acceptTrust(world, project.unaccepted);
  expect(pluginsOf(world.reload())).toEqual(['off', 'on', 'stale']);
});

test('those of Gemini CLI, Cursor and Antigravity load unless they are switched off', () => {
  const { project, path } = load({
    '~/.gemini/extensions/gem/gemini-extension.json': json({
      name: 'gem',
      excludeTools: ['run_shell_command(rm -rf)'],
      mcpServers: { db: { command: '${extensionPath}${/}db' } },
    }),
    '~/.gemini/extensions/gem/GEMINI.md': 'Be brief.',
    '~/.gemini/extensions/gem/agents/a.md': agent(),
    '~/.gemini/extensions/gem/commands/git/ship.toml': 'prompt = "Ship {{args}} after !{git log}"',
    '~/.gemini/extensions/off/agents/b.md': agent(),
    '~/.gemini/extensions/extension-enablement.json': json({ off: { overrides: ['!/*'] } }),
    '~/.cursor/plugins/local/mine/agents/c.md': agent(),
    '~/.cursor/plugins/cache/shop/bought/abc/agents/d.md': agent(),
    '~/.cursor/plugins/cache/shop/bought/abc/mcp.json': json({ mcpServers: { shop: { command: 'shop' } } }),
    '~/.gemini/config/plugins/anti/agents/e/agent.md': agent(),
    '~/.gemini/config/plugins/renamed/plugin.json.disabled': '{}',
    '~/.gemini/config/plugins/renamed/agents/f.md': agent(),
  });
  expect(pluginsOf(project)).toEqual(['anti', 'bought', 'gem', 'mine']);
  expect([...project.mcpServers.values()]).toMatchObject([{ command: path('~/.gemini/extensions/gem/db') }]);
  expect(project.unaccepted).toMatchObject([{ text: 'starts the MCP server shop: shop' }]);
  expect(project.instructions.files).toMatchObject([{ text: 'Be brief.', source: 'plugin' }]);
  expect(project.outerRules).toEqual([[{ subject: 'bash', pattern: 'rm -rf *', action: 'deny' }]]);
  expect(interpret('/gem:git:ship v2', project, new Map()).text).toBe(
    'Ship v2 after (run `git log` and use its output here)',
  );
});

const TWO = {
  '~/.swarm/plugins/a/agents/critic.md': agent('From a.'),
  '~/.swarm/plugins/a/agents/only.md': agent(),
  '~/.swarm/plugins/b/agents/critic.md': agent('Use ${CLAUDE_PLUGIN_ROOT}/guide.txt'),
  '~/.swarm/plugins/b/guide.txt': 'Be harsh.',
  '~/.swarm/plugins/b/commands/judge.md': file('agent: critic\nallowed-tools: Bash($CLAUDE_PLUGIN_ROOT/x:*)'),
  '~/.swarm/plugins/b/skills/outer/SKILL.md': file('description: Outer'),
  '~/.swarm/plugins/b/skills/outer/more/inner/SKILL.md': file('description: Inner'),
};

test('plugin:name is that plugin’s agent and no other', () => {
  const { project, path } = load(TWO);
  const found = ['critic', 'a:critic', 'b:critic', 'b:only', 'c:critic', 'c:reviewer'].map(
    (name) => findAgent(name, project, new Map())?.plugin ?? 'none',
  );
  expect(found).toEqual(['a', 'a', 'b', 'none', 'none', 'none']);
  expect(interpret('/judge it', project, new Map())).toMatchObject({ agent: { name: 'b:critic' } });
  expect(project.commands.get('judge').allows[0].pattern).toBe(`${path('~/.swarm/plugins/b')}/x *`);
  expect([...project.skills.keys()]).toEqual(['outer', 'inner']);
});

test('a plugin’s agent reads its folder unasked', async () => {
  const script = byAgent({
    root: [call('DelegateTask', { agent: 'b:critic', task: 'Judge.', name: 'kid' })],
    kid: [({ system }) => read(/Use (.*guide.txt)/.exec(system)[1])],
  });
  const { results } = await play(script, { files: TWO, attended: false });
  expect(results('kid')[0].text).toContain('Be harsh.');
});

test('nothing takes a built-in’s name unasked', () => {
  const world = load({
    '~/.swarm/skills/swarm-coding/SKILL.md': file('description: Codes'),
    '~/.claude/agents/swarm-coding.md': agent(),
    '~/.claude/agents/lead.md': agent(),
    '~/.swarm/agents/explorer.md': agent(),
    '.claude/agents/reviewer.md': agent(),
  });
  const leader = (typed: string, project = world.project) => interpret(typed, project, new Map())['agent'];
  expect(leader('/swarm-coding an app')).toMatchObject({ name: 'coordinator', source: 'built-in' });
  expect(leader('/user:swarm-coding an app').name).toBe('build');
  const sources = (project) =>
    ['lead', 'user:lead', 'explorer', 'reviewer', 'project:reviewer'].map(
      (name) => leader(`@${name} go`, project).source,
    );
  expect(sources(world.project)).toEqual(['built-in', 'user', 'user', 'built-in', 'project']);
  acceptTrust(world, world.project.unaccepted);
  expect(sources(world.reload())).toEqual(['built-in', 'user', 'user', 'project', 'project']);
});

test('a delegation takes other products’ names for a general agent, and a model', async () => {
  const calls = [
    call('Task', { subagent_type: 'generalPurpose', prompt: 'One.', name: 'one', model: 'haiku' }),
    call('Task', { subagent_type: 'shell', prompt: 'Two.', name: 'two' }),
  ];
  const world = await setUp(byAgent({ root: [calls] }), { config: { fast_model: 'custom/quick' } });
  const { run, agent: named } = await world.open({ task: 'Go.' });
  await run.settled();
  expect([named('one').model, named('two').model]).toEqual(['custom/quick', 'custom/scripted']);
});

test('the denials of opencode and Cursor hold, with their exceptions', async () => {
  const files = {
    'opencode.jsonc': json({
      permission: { bash: { 'echo *': 'deny', 'echo ok': 'allow' }, edit: { 'db/*': 'deny' } },
    }),
    '~/.config/opencode/opencode.json': json({ permission: { read: { '*.pdf': 'deny' }, edit: 'ask' } }),
    '.cursor/cli.json': json({ permissions: { deny: ['Shell(ls)'] } }),
    'docs/a.pdf': 'text',
  };
  const calls = [bash('echo no'), write('db/old/a.sql', ''), read('docs/a.pdf'), bash('ls docs')];
  const { results } = await act([...calls, bash('echo ok'), write('a.txt', '')], { files });
  expect(results.map(({ isError }) => Boolean(isError))).toEqual([true, true, true, true, false, false]);
});

test('a later ask for a whole tool lifts opencode’s denial no further than to an ask', () => {
  const { project } = load({ 'opencode.json': json({ permission: { bash: { 'rm *': 'deny', '*': 'ask' } } }) });
  expect(project.outerRules[0].at(-1)).toEqual({ subject: 'bash', pattern: 'rm *', action: 'ask' });
});

test('a denial that cannot be read stops a run, and what has no effect is listed', () => {
  expect(load({ 'opencode.json': '{ "permission": { "bash": "never" } }' }).project.problems).toMatchObject([
    { fatal: true },
  ]);
  const { project } = load({
    'opencode.json': json({ plugin: ['x'], agent: { build: { tools: { bash: false } }, poet: { prompt: 'Rhyme.' } } }),
    '.cursorignore': 'dist',
    '.agents/plugins/kit/.lsp.json': '{}',
  });
  expect(project.agents.get('build').tools).not.toContain('Bash');
  expect(messages(project)).toMatch(/language servers[^]*poet is not loaded[^]*deny them[^]*`plugin` is not used/);
});
