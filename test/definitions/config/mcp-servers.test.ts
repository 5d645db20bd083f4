import { expect, test } from 'vitest';
import { inspectProject } from '../../../src/definitions/project';
import { load } from '../support';

const json = JSON.stringify;
const one = (name: string, more = {}) => json({ mcpServers: { [name]: { command: name, ...more } } });
const messages = ({ problems }) => problems.map(({ message }) => message);

test("every product's servers load, and a repository's wait for acceptance", () => {
  const inProject = {
    '.cursor/mcp.json': one('a'),
    '.github/mcp.json': one('b'),
    '.gemini/settings.json': one('c'),
    'opencode.jsonc': json({ mcp: { d: { type: 'local', command: ['d'] } } }),
    '.codex/config.toml': '[mcp_servers.e]\ncommand = "e"',
  };
  const world = load({
    ...inProject,
    '~/.cursor/mcp.json': one('h'),
    '~/.gemini/config/mcp_config.json': one('i'),
    '~/.config/Code/User/mcp.json': json({ servers: { j: { command: 'j' } } }),
    '~/.copilot/mcp-config.json': one('k', { type: 'local', tools: ['*'] }),
    '~/.gemini/settings.json': one('l'),
    '~/.config/opencode/opencode.json': json({ mcp: { servers: { m: { command: ['m'] } } } }),
    '~/.codex/config.toml': 'model = "x"\n[mcp_servers.n]\ncommand = "n"',
  });
  const projects = { [world.folder]: JSON.parse(one('f')), '/elsewhere': JSON.parse(one('z')) };
  world.write({ '~/.claude.json': json({ ...JSON.parse(one('g')), projects, history: 'x'.repeat(2_000_000) }) });
  const { mcpServers, unaccepted } = world.reload();
  expect([[...mcpServers.keys()].join(''), unaccepted.length]).toEqual(['fghijklmn', 5]);
  const trusted = inspectProject({ ...world, trust: true });
  expect([...trusted.mcpServers.keys()].join('')).toBe('fabcdeghijklmn');
  expect(trusted.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
});

test("each product's keys and variables mean what they mean there", () => {
  const world = load({
    '~/.gemini/settings.json': one('gem', { args: ['$TOKEN', '$5', '$NONE'], timeout: 600_000, includeTools: ['x'] }),
    '~/.config/opencode/key': 'from-file\n',
    '~/.config/opencode/opencode.json': json({
      mcp: { open: { command: ['run', '{env:TOKEN}'], environment: { KEY: '{file:./key}' } } },
    }),
    '~/.codex/config.toml': `[mcp_servers.codex]\nurl = "https://a.test/\${x}"\nbearer_token_env_var = "TOKEN"
      env_http_headers = { A = "TOKEN", B = "NONE" }\nstartup_timeout_sec = 300\ndisabled_tools = ["drop"]`,
    '~/.cursor/mcp.json': json({
      mcpServers: {
        cursor: { url: 'https://b.test', auth: { CLIENT_ID: '${env:TOKEN}', scopes: ['a', 'b'] } },
        dotenv: { command: 'x', envFile: '${workspaceFolder}/.env', env: { B: 'entry' } },
      },
    }),
    '.env': '\uFEFFexport A="two words"\r\n\r\nB=file # remark\r\n',
  });
  const { mcpServers } = inspectProject({ folder: world.folder, env: { ...world.env, TOKEN: 't' } });
  expect(Object.fromEntries(mcpServers)).toMatchObject({
    gem: { args: ['t', '$5', '$NONE'], timeoutSeconds: 600, startSeconds: 600, only: ['x'] },
    open: { command: 'run', args: ['t'], env: { KEY: 'from-file' } },
    codex: {
      url: 'https://a.test/${x}',
      headers: { Authorization: 'Bearer t', A: 't' },
      startSeconds: 300,
      except: ['drop'],
    },
    cursor: { oauth: { clientId: 't', scope: 'a b' } },
    dotenv: { env: { A: 'two words', B: 'entry' } },
  });
});

test('a server that is switched off in its own product stays off', () => {
  const files = {
    '.mcp.json': json({ mcpServers: { a: { command: 'a' }, b: { command: 'b' }, kept: { command: 'kept' } } }),
    '.claude/settings.local.json': json({ disabledMcpjsonServers: ['a'], deniedMcpServers: [{ serverName: 'b' }] }),
    '.gemini/settings.json': one('c'),
    '~/.gemini/settings.json': json({ mcp: { excluded: ['c'] } }),
    '~/.swarm/config.yaml': 'mcp_servers: { d: { disabled: true } }',
    '~/.cursor/mcp.json': one('d'),
    '.cursor/mcp.json': one('kept', { type: 'stdio' }),
  };
  const { project } = load(files, { trust: true });
  expect([[...project.mcpServers.keys()], messages(project)]).toEqual([['kept'], []]);
});

test.each([
  [{ command: 'x', envFile: 'gone.env' }, false, 'there is no file gone.env'],
  [{ command: 'x', sandboxEnabled: true }, false, 'asks for a sandbox'],
  [{ command: '${input:picked}' }, false, 'runs no editor command'],
  [{ command: '${config:python.path}' }, false, 'cannot fill in ${config:python.path}'],
  [{ type: 'ws', url: 'wss://a.test' }, false, 'not WebSocket'],
  [{ url: 'https://a.test', headersHelper: 'x' }, true, 'runs no program to get headers'],
  [{ command: '${input:Picked}' }, true, 'has no id Picked'],
  [{ command: 'x', gallery: true, tools: { read: { approval_mode: 'approve' } } }, true, '`tools` is ignored'],
  [{ command: 'x', trust: true }, true, 'set under `permission`'],
])('%j is listed with its reason', (entry, loads, reason) => {
  const file = json({ inputs: [{ id: 'picked', type: 'command' }], servers: { s: entry } });
  const { project } = load({ '.vscode/mcp.json': file }, { trust: true });
  expect([project.mcpServers.has('s'), messages(project)]).toEqual([loads, [expect.stringContaining(reason)]]);
});

test('servers in places that Swarm does not read are listed', () => {
  const files = {
    '.vscode/settings.json': '{ "a": 1, "a": 2,\n"mcp": { "servers": {} } }',
    '.devcontainer/devcontainer.json': json({ customizations: { vscode: { mcp: { servers: {} } } } }),
    '.claude/settings.json': one('a'),
    '~/.gemini/settings.json': json({ mcp: { serverCommand: 'x' } }),
  };
  expect(messages(load(files).project)).toEqual(Array(4).fill(expect.stringMatching(/not used.*mcp/)));
});

test('acceptance shows every way that a server gets a secret, and a subfolder has the servers above it', () => {
  const world = load({
    '.mcp.json': one('a', { envFile: '.env', args: ['${workspaceFolder}'] }),
    '.codex/config.toml': '[mcp_servers.b]\nurl = "https://a.test"\nbearer_token_env_var = "HOME"',
    '.env': '',
    'app/index.js': '',
  });
  world.commitAll();
  const options = { folder: world.path('app'), env: world.env };
  expect(inspectProject(options).unaccepted.map(({ text }) => text)).toEqual([
    'starts the MCP server a: a ${workspaceFolder} with the variables in .env',
    'connects to the MCP server b: https://a.test with ${HOME}',
  ]);
  const { folder } = world;
  expect(inspectProject({ ...options, trust: true }).mcpServers.get('a')).toMatchObject({
    cwd: folder,
    args: [folder],
  });
});
