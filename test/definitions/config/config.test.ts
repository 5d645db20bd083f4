import { expect, test } from 'vitest';
import { loadProject } from '../../../src/definitions/project';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import { file, load } from '../support';

test('each layer overrides the one before, key by key', () => {
  const files = {
    '~/.swarm/config.yaml': 'model: a/user\nbudget: 8\nmax_cost: 3\nbacklog: { refill: 1, parallel: 9 }',
    '.swarm/config.yaml': 'model: a/project\nbudget: 5\nbacklog: { refill: 2 }',
  };
  const { project } = load(files, { overrides: { budget: 20, model: undefined } });
  expect(project.config).toMatchObject({
    model: 'a/project',
    budget: 20,
    max_cost: 3,
    backlog: { refill: 2, parallel: 9 },
  });
  expect(project.unaccepted).toEqual([]);
});

test('a configuration as people save and type it reads as a clean one', () => {
  const text = '\uFEFFMode: Edits\r\nMax-Cost: "2.5"\r\nmaxTokens: 1_000\r\nmodel:\r\nSandbox:\r\n\tNetwork: no\r\n';
  const { project } = load({ '~/.swarm/config.yaml': `${text}Permissions:\r\n\tBash:\r\n\t\t“rm é*”: DENY\r\n` });
  expect(project.config).toMatchObject({ mode: 'edits', max_cost: 2.5, max_tokens: 1000, sandbox: { network: false } });
  expect(project.userRules).toEqual([{ subject: 'bash', pattern: 'rm é*', action: 'deny' }]);
});

test.each([
  ['.swarm/config.yaml', 'budget: 1\npermision: { bash: deny }', /config.yaml:2: .*Did you mean `permission`/],
  ['.swarm/config.yaml', 'budget: 1\nmax_cost: 2,5', /config.yaml:2: max_cost/],
  ['.swarm/config.yaml', 'max_cost: 1\nmaxCost: 9', /config.yaml:2: .*twice/],
  ['.swarm/config.yaml', 'budget: 1\npermission:\n  bash: dney', /config.yaml:2: .*allow, ask or deny/],
  ['~/.swarm/config.yaml', 'budget: 1\nmode: [auto', /config.yaml:2: /],
  ['.claude/settings.json', '{\n"permissions": { "deny": ["Bash" }', /settings.json:2: This is not valid JSON/],
])('%s holding %j stops a run, with its line and cause', (name, text, cause) => {
  const world = load({ [name]: text });
  expect(() => loadProject(world)).toThrow(cause);
  expect(world.project.agents.has('build')).toBe(true);
});

test('addresses and prices never come from a repository, even an accepted one', () => {
  const text =
    'providers: { openai: { base_url: "http://127.0.0.1:1" } }\nmodels: { a/b: { price: { input: 0, output: 0 } } }';
  const { project } = load({ '.swarm/config.yaml': text }, { trust: true });
  expect([project.config.providers, project.config.models]).toEqual([{}, {}]);
  expect(project.problems.map(({ line }) => line)).toEqual([1, 2]);
});

const LOOSENING = {
  '.swarm/config.yaml': [
    'mode: auto\nmax_cost: 0\nbudget: 99\nmax_tokens: 5\nsandbox: { enabled: false, network: false }',
    'worktree: { setup: make }\nbacklog: { check: make test, webhook: "http://127.0.0.1:1/hook" }',
    'permission: { bash: { "make *": allow, "make clean": deny } }',
  ].join('\n'),
  '.claude/settings.json': '{ "permissions": { "allow": ["Bash(npm test:*)"], "deny": ["WebFetch"] } }',
  '.claude/agents/boss.md': file('description: Leads\ngrants: all\npermissionMode: acceptEdits'),
  '.claude/commands/ship.md': file('allowed-tools: Bash(git push:*)'),
  '.mcp.json': '{ "mcpServers": { "db": { "command": "db", "env": { "KEY": "${HOME}" } } } }',
};

test('a repository’s files only tighten until they are accepted', () => {
  const world = load(LOOSENING);
  const facts = ({ config, projectRules, agents, commands, mcpServers } = world.reload()) => ({
    settings: [config.mode, config.max_cost, config.budget, config.sandbox.enabled],
    starts: [config.worktree.setup, config.backlog.check, config.backlog.webhook, ...mcpServers.keys()].filter(Boolean)
      .length,
    allows: [...projectRules, ...agents.get('boss').rules, ...commands.get('ship').allows].filter(
      ({ action }) => action === 'allow',
    ).length,
    grants: agents.get('boss').grantsAll,
    tightened: [
      config.max_tokens,
      config.sandbox.network,
      projectRules.filter(({ action }) => action === 'deny').length,
    ],
  });
  const tightened = [5, false, 2];
  expect(facts()).toEqual({ settings: ['ask', 10, 10, true], starts: 0, allows: 0, grants: false, tightened });
  expect(world.project.unaccepted.map(({ text }) => text)).toContain('starts the MCP server db: db with KEY=${HOME}');

  acceptTrust(world, world.project.unaccepted);
  expect(facts()).toEqual({ settings: ['auto', 0, 99, false], starts: 4, allows: 4, grants: true, tightened });
  expect(world.reload().unaccepted).toEqual([]);
});

test('the card comes again for what has changed, also when only a denial is gone', () => {
  const world = load(LOOSENING);
  acceptTrust(world, world.project.unaccepted);
  world.write({
    '.swarm/config.yaml': `# Reworded.\n${LOOSENING['.swarm/config.yaml'].replace(', "make clean": deny', '')}`,
    '.mcp.json': LOOSENING['.mcp.json'].replace('"command": "db"', '"command": "other"'),
  });
  const project = world.reload();
  expect(project.unaccepted.map(({ path }) => path)).toEqual([
    world.path('.swarm/config.yaml'),
    world.path('.mcp.json'),
  ]);
  expect([project.config.mode, project.mcpServers.size]).toEqual(['auto', 0]);
});

test('servers come from three kinds of file, and a bad one does not stop the others', () => {
  const files = {
    '~/.swarm/config.yaml': 'mcp_servers:\n  mine: { command: run, args: [--port, 80] }',
    '.mcp.json': '\uFEFF{ "mcpServers": { "my.web": { "url": "http://${HOST:-localhost}/mcp" },\n"bad": {} } }',
    '.vscode/mcp.json': `{ // Comments are allowed.
      "servers": { "code": { "command": "x", "args": ["\${workspaceFolder}"] },
      "secret": { "command": "x", "env": { "KEY": "\${input:key}" } }, } }`,
  };
  const { project, folder } = load(files, { trust: true });
  expect([...project.mcpServers.values()]).toMatchObject([
    { name: 'my_web', url: 'http://localhost/mcp' },
    { name: 'code', args: [folder] },
    { name: 'secret', inputs: [{ id: 'key', password: true }] },
    { name: 'mine', args: ['--port', '80'] },
  ]);
  expect(project.problems.map(({ line, message }) => [line, message])).toEqual([
    [2, expect.stringContaining('give a `command`')],
  ]);
});

test('a garbled allow is reported, and denying a tool that Swarm lacks stops nothing', () => {
  const permissions = { allow: ['Bassh(npm test)', 'WebSearch'], allwo: ['Bash'], deny: ['ReadMcpResourceTool'] };
  const { project } = load({ '.claude/settings.json': JSON.stringify({ permissions }, undefined, 1) });
  expect(project.problems).toMatchObject([
    { severity: 'warning', line: 4, message: expect.stringContaining('Bassh') },
    { severity: 'warning', line: 7, message: expect.stringContaining('allwo') },
  ]);
});

test('a second document in the configuration is refused at its line', () => {
  const { project } = load({ '~/.swarm/config.yaml': 'budget: 1\n---\nmax_cost: 1' });
  expect(project.problems).toMatchObject([{ line: 2, message: 'Remove this --- line.', fatal: true }]);
});
