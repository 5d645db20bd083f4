import { expect, test } from 'vitest';
import { expand } from '../../../src/definitions/agents/commands';
import { listInstructions } from '../../../src/definitions/instructions/listing';
import { inspectProject } from '../../../src/definitions/project';
import { on } from '../../engine/hooks/support';
import { scratchFor } from '../../support/harness';
import { file } from '../support';

const json = JSON.stringify;
const server = (name) => json({ mcpServers: { [name]: { command: 'node' } } });

/** `variables` give paths in the scratch folders. */
function load(files, variables = {}, folder = '.') {
  const scratch = scratchFor(files);
  const paths = Object.entries(variables).map(([name, place]) => [name, scratch.path(place as string)]);
  const project = inspectProject({
    folder: scratch.path(folder),
    env: { ...scratch.env, ...Object.fromEntries(paths) },
  });
  const rules = [...project.userRules, ...project.outerRules.flat()];
  return {
    ...project,
    denied: rules.flatMap(({ action, pattern }) => (action === 'deny' ? pattern : [])).join('\n'),
    texts: project.instructions.files.map(({ text }) => text),
    about: (name) => project.problems.flatMap(({ path, message }) => (path === scratch.path(name) ? message : [])),
  };
}

test('what an administrator has set for Claude Code and Gemini CLI holds', () => {
  const project = load(
    {
      '~/etc/managed-settings.json': json({ permissions: { deny: ['Bash(curl:*)'] } }),
      '~/etc/managed-settings.d/10.json': json({
        permissions: { deny: ['Bash(scp:*)'] },
        hooks: { Stop: on('', 'audit') },
      }),
      '~/etc/managed-mcp.json': server('office'),
      '~/etc/CLAUDE.md': 'Office rules.',
      '~/etc/gemini.json': json({ tools: { exclude: ['run_shell_command(ssh)'] } }),
      '~/.claude/settings.json': json({ disableAllHooks: true }),
    },
    { CLAUDE_CODE_MANAGED_SETTINGS_PATH: '~/etc', GEMINI_CLI_SYSTEM_SETTINGS_PATH: '~/etc/gemini.json' },
  );
  expect(project.denied).toMatch(/curl[^]*scp[^]*ssh/);
  expect(project.hooks).toMatchObject([{ command: 'audit', status: 'active' }]);
  expect([...project.mcpServers.keys()]).toEqual(['office']);
  expect(project.texts).toEqual(['Office rules.']);
});

test('a product’s folder is followed where a variable has moved it', () => {
  const project = load(
    {
      '~/work/settings.json': json({ permissions: { deny: ['Bash(curl:*)'] }, hooks: { Stop: on('', 'audit') } }),
      '~/work/.claude.json': server('moved'),
      '~/work/CLAUDE.md': 'Claude.',
      '~/work/agents/critic.md': file('description: Reviews.'),
      '~/work/plugins/installed_plugins.json': json({ plugins: { 'kit@shop': [{ scope: 'user' }] } }),
      '~/work/plugins/cache/shop/kit/1/agents/poet.md': file('description: Rhymes.'),
      '~/.claude/agents/old.md': file('description: Stays.'),
      '~/.claude/settings.json': json({ permissions: { deny: ['Bash(scp:*)'] } }),
      '~/g/.gemini/GEMINI.md': 'Gemini.',
      '~/c/AGENTS.md': 'Codex.',
      '~/x/opencode/AGENTS.md': 'opencode.',
      '~/x/opencode/agents/scout.md': file('description: Looks.'),
    },
    { CLAUDE_CONFIG_DIR: '~/work', GEMINI_CLI_HOME: '~/g', CODEX_HOME: '~/c', XDG_CONFIG_HOME: '~/x' },
  );
  expect(project.problems).toEqual([]);
  expect(project.texts).toEqual(['Claude.', 'Gemini.', 'Codex.', 'opencode.']);
  expect([...project.agents.keys()]).toEqual(expect.arrayContaining(['critic', 'poet', 'old', 'scout']));
  expect(project.denied).toMatch(/curl[^]*scp/);
  expect(project.hooks).toHaveLength(1);
  expect([...project.mcpServers.keys()]).toEqual(['moved']);
});

test.each([
  '~/.config/opencode/config.json',
  '~/.opencode/opencode.jsonc',
  '~/named.json',
  '~/folder/opencode.json',
  '~/.aru/config.json',
  '.aru/config.json',
])('a denial in %s holds', (name) => {
  const variables = { OPENCODE_CONFIG: '~/named.json', OPENCODE_CONFIG_DIR: '~/folder' };
  expect(load({ [name]: json({ permission: { bash: { 'rm *': 'deny' } } }) }, variables).denied).toBe('rm *');
});

const EDITOR = '~/.vscode-server/data/User';

test('the user’s own instructions, prompts and agents in VS Code load', () => {
  const project = load({
    [`${EDITOR}/prompts/style.instructions.md`]: file("applyTo: '**'", 'Tabs.'),
    [`${EDITOR}/prompts/ship.prompt.md`]: 'Ship it.',
    [`${EDITOR}/prompts/critic.agent.md`]: file('description: Reviews.'),
  });
  expect(project.texts).toEqual(['Tabs.']);
  expect([...project.commands.keys()]).toEqual(['ship']);
  expect([...project.agents.values()].filter(({ source }) => source === 'user')).toMatchObject([{ name: 'critic' }]);
});

test.each([
  ['.claude/mcp.json', server('a'), /Put its servers in/],
  ['.antigravitycli/mcp_config.json', server('a'), /Put its servers in/],
  [`${EDITOR}/profiles/-5a1/mcp.json`, server('a'), /default profile/],
  [`${EDITOR}/settings.json`, json({ mcp: { servers: {} } }), /MCP servers are not used/],
  ['.vscode/settings.json', json({ 'github.copilot.chat.codeGeneration.instructions': [] }), /for Copilot/],
  ['.github/hooks/scan/hooks.json', json({ version: 1, hooks: { preToolUse: [{}] } }), /written for Copilot/],
  ['.windsurfrules', 'Tabs.', /Import it/],
  [
    '.claude/settings.json',
    json({ $schema: 'x', model: 'opus', permissions: { deny: [], odd: 1 } }),
    /use `model`, `permissions.odd`\./,
  ],
  ['opencode.json', json({ theme: 'dark', lsp: false, skills: { paths: ['x'] } }), /use `lsp`, `skills`\./],
  ['.gemini/settings.json', json({ tools: { confirmationRequired: ['replace'] } }), /to `ask`/],
  ['.gemini/settings.json', json({ context: { fileName: 'docs/rules.txt' } }), /not read as instructions/],
  [
    '.agents/plugins/kit/plugin.json',
    json({ name: 'kit', version: '1', dependencies: ['b'] }),
    /for `dependencies` in/,
  ],
])('%s is listed with its reason', (name, content, reason) => {
  expect(load({ [name]: content }).about(name)).toEqual([expect.stringMatching(reason)]);
});

test('instructions above the repository, and Claude Code’s notes on it, are listed', () => {
  const scratch = scratchFor({ '~/CLAUDE.md': 'a', '~/work/CLAUDE.md': 'b', '~/work/app/.git/HEAD': 'ref: x' });
  const folder = scratch.path('~/work/app');
  const notes = `~/.claude/projects/${folder.replace(/[^a-z\d]/gi, '-')}/memory/MEMORY.md`;
  scratch.write({ [notes]: 'c' });
  const { problems, instructions } = inspectProject({ folder, env: scratch.env });
  expect(problems.map(({ path }) => path)).toEqual(['~/CLAUDE.md', '~/work/CLAUDE.md', notes].map(scratch.path));
  expect(instructions.files).toEqual([]);
});

test('a command’s block of shell lines becomes an instruction to run them', () => {
  const { commands } = load({ '.claude/commands/loop.md': 'Start:\r\n\r\n```!\r\n./setup.sh $ARGUMENTS\r\n```\r\n' });
  expect(expand(commands.get('loop'), '5')).toMatch(/Run this, and use its output here:\s```sh\s+\.\/setup.sh 5\s/);
});

test('a skill in a subfolder is listed, since it does not load', async () => {
  const scratch = scratchFor({ '.claude/skills/a/SKILL.md': 'A.', 'web/.claude/skills/b/SKILL.md': 'B.' });
  const { problems } = await listInstructions(inspectProject(scratch), scratch);
  expect(problems).toMatchObject([{ message: expect.stringContaining('only when Swarm starts in web.') }]);
});
