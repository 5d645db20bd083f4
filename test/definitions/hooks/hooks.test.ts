import { expect, test } from 'vitest';
import { checkProblems } from '../../../src/backlog/session/check-problems';
import { matches } from '../../../src/definitions/hooks/matcher';
import { inspectProject } from '../../../src/definitions/project';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import { on, settings } from '../../engine/hooks/support';
import { load } from '../support';

const stop = (command: string) => ({ Stop: on('', command) });
const statuses = ({ hooks }) => Object.fromEntries(hooks.map(({ command, status }) => [command, status]));

test("the hooks of every source add up, and only a repository's wait", () => {
  const { project } = load({
    '~/.claude/settings.json': `\uFEFF${settings(stop('user')).replaceAll('\n', '\r\n')}`,
    '~/.swarm/config.yaml': 'Hooks:\n  stop:\n    - hooks:\n        - command: own\n          timeout: 5\n',
    '~/.agents/plugins/p/.claude-plugin/plugin.json': JSON.stringify({ hooks: ['./more.json', stop('inline')] }),
    '~/.agents/plugins/p/hooks/hooks.json': settings(stop('plugin'), { description: 'A' }),
    '~/.agents/plugins/p/more.json': settings(stop('named')),
    '.claude/settings.local.json': settings(stop('local')),
    '.swarm/config.yaml': JSON.stringify({ hooks: stop('project') }),
  });
  expect(project.problems).toEqual([]);
  expect(statuses(project)).toEqual({
    ...{ user: 'active', own: 'active', plugin: 'active', inline: 'active', named: 'active' },
    ...{ local: 'unaccepted', project: 'unaccepted' },
  });
});

test.each([
  [
    'the command',
    { '.claude/settings.json': settings({ PreToolUse: on('Bash', 'sh .claude/hooks/guard.sh -x') }) },
    'unaccepted',
  ],
  ['its script', { '.claude/hooks/guard.sh': 'false' }, 'unaccepted'],
  ['a script that it may load', { '.claude/hooks/lib/util.py': 'pass' }, 'unaccepted'],
  ['its log', { '.claude/hooks/guard.log': 'more' }, 'active'],
])('acceptance after a change to %s', (_, change, status) => {
  const world = load({
    '.claude/settings.json': settings({ PreToolUse: on('Bash', 'sh "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh"') }),
    '.claude/hooks/guard.sh': 'true',
  });
  expect(checkProblems(world.project)[0].message).toContain('hooks must be accepted');
  acceptTrust(world, world.project.unaccepted);
  expect(world.reload().hooks[0].status).toBe('active');
  world.write(change);
  expect(world.reload().hooks[0].status).toBe(status);
});

test("a repository cannot turn off the user's hooks unasked", () => {
  const world = load({
    '~/.claude/settings.json': settings(stop('user')),
    '.claude/settings.json': settings(stop('project'), { disableAllHooks: true }),
  });
  expect(statuses(world.project)).toEqual({ user: 'active', project: 'off' });
  acceptTrust(world, world.project.unaccepted);
  expect(statuses(world.reload())).toEqual({ user: 'off', project: 'off' });
});

test('a start in a subfolder is no way around a guard', () => {
  const world = load({ '.claude/settings.json': settings({ PreToolUse: on('Bash', 'guard') }), 'app/a': '' });
  world.commitAll();
  expect(inspectProject({ folder: world.path('app'), env: world.env }).hooks).toMatchObject([
    { command: 'guard', projectFolder: world.folder },
  ]);
});

test.each([
  [{ PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'prompt', prompt: 'Safe?' }] }] }, 'its type is "prompt"', true],
  [{ PreToolUse: [{ hooks: [{ type: 'http' }] }] }, 'its type is "http"', false],
  [{ PreToolUse: on('Bash', 'x', { shell: 'powershell' }) }, 'runs hooks in bash', true],
  [{ PreToolUse: on('Bash', '') }, 'needs a `command`', true],
  [{ PreToolUse: on('(Bash', 'x') }, 'regular expression', true],
  [{ PreToolUs: on('Bash', 'x') }, 'Did you mean `PreToolUse`', true],
  [[{ PreToolUse: 'x' }], 'cannot be read', true],
  [{ PreToolUse: on('WebSearch', 'x') }, 'never runs', false],
  [{ Notification: on('', 'x') }, 'no such event', false],
])('%j is a problem', (hooks, message, asks) => {
  const { project } = load({ '~/.claude/settings.json': settings(hooks) });
  expect(project.problems).toMatchObject([{ message: expect.stringContaining(message) }]);
  expect(project.hooks.some(({ status }) => status === 'unusable')).toBe(asks);
});

test.each([
  ['.cursor/hooks.json', 'beforeShellExecution', 'Cursor'],
  ['~/.gemini/settings.json', 'BeforeTool', 'Gemini CLI'],
  ['.github/hooks/guard.json', 'preToolUse', 'Copilot'],
])('the hooks in %s are a problem', (file, event, product) => {
  const { project } = load({ [file]: settings({ [event]: [{ command: 'x' }] }, { version: 1 }) });
  expect(project.problems).toMatchObject([{ message: expect.stringMatching(`${event}.*written for ${product}`) }]);
  expect(project.hooks).toEqual([]);
});

test.each([
  ['Edit, Write', 'Write', true],
  ['Write', 'TodoWrite', false],
  ['mcp__db__.*', 'mcp__db__query', true],
  ['^Bash$', 'BashOutput', false],
])('the matcher %s on %s', (matcher, name, expected) => expect(matches(matcher, name)).toBe(expected));
