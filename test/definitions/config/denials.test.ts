import { describe, expect, test } from 'vitest';
import { loadProject } from '../../../src/definitions/project';
import { act, bash, cast, NO_SANDBOX, read, write } from '../../support/acting';
import { byAgent, call, play } from '../../support/harness';
import { file, load } from '../support';

const claude = (...deny: string[]) => JSON.stringify({ permissions: { deny } }, undefined, 1);
const denied = (results) => results.map(({ text }) => text.includes('Denied by'));

describe('started in a subfolder', () => {
  const files = {
    '.swarm/config.yaml': `permission:
  edit: { 'app/db/**': deny, 'app/db/open/**': allow, '*.lock': deny, 'lib/**': deny }
  bash: { 'touch *': deny }`,
    '.claude/settings.json': claude('Read(/app/vault/**)'),
    'app/.swarm/config.yaml': 'permission: { edit: allow, bash: allow }',
    'app/vault/a': '',
  };
  const before = ({ commitAll, host, path, env }) => {
    commitAll();
    const outer = loadProject({ folder: path('app'), env, trust: true });
    Object.assign(host.project(), { projectRules: outer.projectRules, outerRules: outer.outerRules });
    host.folder = path('app');
  };
  const calls = [
    ...['db/a', 'x/a.lock', '../lib/a', 'db/open/a', 'lib/a'].map((name) => write(name)),
    read('vault/a'),
    bash('touch a'),
  ];
  const expected = [true, true, true, false, false, true, true];

  test("the repository's denials hold, for the paths that they meant", async () => {
    expect(denied((await act(calls, { files, before, config: NO_SANDBOX })).results)).toEqual(expected);
  });

  test('they hold in a worktree too', async () => {
    const root = [call('DelegateTask', { task: 'Go.', agent: 'child', name: 'child', isolation: 'worktree' })];
    const world = await cast(
      { root, child: calls },
      { files, before, config: NO_SANDBOX, mode: 'auto', attended: false, agents: { child: {} } },
    );
    await world.run.settled();
    expect(denied(world.results('child'))).toEqual(expected);
  });

  test('only what tightens is taken from above, and nothing from beyond the repository', () => {
    const { path, env, commitAll } = load({
      '../.swarm/config.yaml': 'budget: 1',
      '.swarm/config.yaml': 'max_cost: 2\nmode: auto\nsandbox: { network: false, hidden: [keys], shown: [~/.ssh] }',
      'app/a': '',
    });
    commitAll();
    const { config, unaccepted } = loadProject({ folder: path('app'), env });
    const sandbox = { network: false, hidden: ['../keys'], shown: [] };
    expect([config, unaccepted]).toMatchObject([{ budget: 10, max_cost: 2, mode: 'ask', sandbox }, []]);
  });

  test('a file above that cannot be read stops the run', () => {
    const { path, env } = load({ '.swarm/config.yaml': 'permision: deny', 'app/a': '' });
    expect(() => loadProject({ folder: path('app'), env })).toThrow(/config.yaml:1: /);
  });
});

test.each([
  'Bash(mkdir:* --verbose)',
  'Bash()',
  'Bash(^rm .+)',
  'rm -rf /tmp',
  'secrets/**',
  '.env',
  'Launch(rm *)',
  'Edit(!src/**)',
  'mcp__db__query(DROP *)',
])('the denial %s stops the run with its line', (entry) => {
  expect(() => loadProject(load({ '.claude/settings.json': claude('WebFetch', entry) }))).toThrow(/settings.json:5: /);
});

test("in Swarm's own file, the line is the rule's", () => {
  const text = "permission:\n  bash:\n    'ls *': allow\n    'mkdir:* --verbose': deny";
  expect(() => loadProject(load({ '.swarm/config.yaml': text }))).toThrow(/config.yaml:4: .*cannot be read/);
});

test('a second configuration file is not passed over', () => {
  const world = load({ '.swarm/config.yaml': 'budget: 1', '.swarm/config.yml': 'permission: { bash: deny }' });
  expect(() => loadProject(world)).toThrow(/also a config.yml/);
});

test('a denied address denies its host', () => {
  const { project } = load({ '.claude/settings.json': claude('WebFetch(https://example.com:8080/admin/*)') });
  expect(project.projectRules).toEqual([{ subject: 'webfetch', pattern: 'example.com', action: 'deny' }]);
});

test('the agent that stands in for a refused file does nothing unasked', async () => {
  const files = { '.claude/agents/build.md': file('description: Mine\ndisallowedTools: Bash(mkdir:* --verbose)') };
  const setting = { files, agent: 'build', mode: 'auto', attended: false } as const;
  const { results, exists } = await play(byAgent({ root: [bash('mkdir a --verbose')] }), setting);
  expect([results('root')[0].text, exists('a')]).toEqual([expect.stringContaining('nobody to ask'), false]);
});
