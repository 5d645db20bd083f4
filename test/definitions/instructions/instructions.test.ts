import { expect, test } from 'vitest';
import { listInstructions } from '../../../src/definitions/instructions/listing';
import { matchesScope } from '../../../src/definitions/instructions/scope';
import { inspectProject } from '../../../src/definitions/project';
import { acceptTrust } from '../../../src/definitions/sources/trust';
import { ROOT } from '../../../src/protocol/state';
import { byAgent, play, setUp } from '../../support/harness';
import { bash, read, refuse } from '../../support/scripts';
import { file, load } from '../support';

const always = ({ instructions }) =>
  instructions.files.filter(({ scope }) => scope.when === 'always').map(({ text }) => text);
const times = (text: string, turn) => JSON.stringify(turn.body).split(text).length - 1;

test('every product’s instructions arrive, the most general first, also in a subfolder', () => {
  const { path, env } = load({
    '.git/HEAD': '',
    '~/.claude/CLAUDE.md': 'home',
    'AGENTS.md': 'agents',
    'CLAUDE.md': 'See @docs/style.md.',
    'docs/style.md': 'imported',
    '.claude/CLAUDE.md': 'claude',
    'GEMINI.md': 'gemini',
    '.github/copilot-instructions.md': 'copilot',
    '.claude/rules/deep/plain.md': 'rule',
    '.cursor/rules/all.mdc': file('description: \nglobs: \nalwaysApply: true', 'cursor'),
    '.github/instructions/all.instructions.md': file('applyTo: "**"', 'applied'),
    'opencode.json': '{ "instructions": ["guides/*.md"] }',
    'guides/one.md': 'guide',
    '.claude/agents/top.md': file('description: At the top'),
    'web/AGENTS.md': 'web',
  });
  const project = inspectProject({ folder: path('web'), env });
  expect(always(project).join()).toBe(
    'home,agents,See @docs/style.md.,imported,claude,gemini,copilot,rule,cursor,applied,web,guide',
  );
  expect([project.problems, project.unaccepted, project.agents.has('top')]).toEqual([[], [], true]);
  expect(project.configurationPaths).not.toContain(path('web/AGENTS.md'));
});

test('a copy, an import and a circle of imports give the text once', () => {
  const { project } = load({
    'AGENTS.md': '# AGENTS.md\nUse tabs. @CLAUDE.md',
    'CLAUDE.md': '@AGENTS.md',
    'GEMINI.md': '\uFEFF# GEMINI.md\r\n\r\nUse tabs. @CLAUDE.md\r\n',
  });
  expect(always(project)).toEqual(['# AGENTS.md\nUse tabs. @CLAUDE.md', '@AGENTS.md']);
});

test('an import reaches outside once it is accepted, and never a secret', () => {
  const world = load({
    'CLAUDE.md': '@.env @private/a.md @~/notes.md @gone.md @alice `@code.md`\n```\n@code.md\n```',
    '.claude/settings.json': '{ "permissions": { "deny": ["Read(private/**)"] } }',
    '.env': 'KEY=1',
    'private/a.md': 'private',
    'code.md': 'code',
    '~/notes.md': 'notes',
  });
  expect(always(world.project)).toHaveLength(1);
  expect(world.project.problems.map(({ message }) => message)).toEqual(
    [/no file gone.md/, /may hold secrets/, /a rule keeps/, /not been accepted/].map((one) =>
      expect.stringMatching(one),
    ),
  );
  acceptTrust(world, world.project.unaccepted);
  expect(always(world.reload()).slice(1)).toEqual(['notes']);
});

test.each([
  ['globs: *.ts,*.tsx\nalwaysApply: false', 'src/a.tsx', 'src/a.js'],
  ['globs: **/*.{ts,tsx}, docs/', 'docs/a.md', 'a.md'],
  ['globs: [*.ts, *.go]', 'a.go', 'a.js'],
  ['globs:\n  - **/*.py\n  - "*.go"', 'x/a.py', 'a.js'],
  ['paths:\n  - src/**\n  - "!src/old/**"', 'src/a.js', 'src/old/a.js'],
  ["applyTo: 'app/(shop)/[id]/*.tsx'", 'app/(shop)/[id]/page.tsx', 'app/page.tsx'],
])('%j is for %s, and not %s', (header, inside, outside) => {
  const { project, path } = load({ '.cursor/rules/one.mdc': file(header) });
  const [{ scope }] = project.instructions.files;
  expect([inside, outside].map((name) => matchesScope(scope, path(name)))).toEqual([true, false]);
});

const SCOPED = {
  '.cursor/rules/ts.mdc': file('globs: *.ts', 'No any.'),
  '.claude/rules/ts.md': file('paths: ["**/*.ts"]', 'No any.'),
  '.cursor/rules/ship.mdc': file('description: How to release', 'Tag first.'),
  'api/CLAUDE.md': 'Validate input.',
  'api/a.ts': 'a',
  'b.ts': 'b',
  'big.txt': 'A line of some length, to fill the window.\n'.repeat(300),
};

test('the listing has each file’s size and scope, those in subfolders too', async () => {
  const world = load(SCOPED);
  const { instructions } = await listInstructions(world.project, world);
  expect(instructions.map(({ path, bytes, applies }) => [path, bytes, applies])).toEqual([
    [world.path('.claude/rules/ts.md'), 7, '**/*.ts'],
    [world.path('.cursor/rules/ship.mdc'), 10, 'on request'],
    [world.path('.cursor/rules/ts.mdc'), 7, '*.ts'],
    [world.path('api/CLAUDE.md'), 15, 'api: **'],
  ]);
});

test('scoped instructions come once, as a message, and a reopened run does not repeat them', async () => {
  const script = byAgent({ root: [read('b.ts'), 'Read.', bash('cat api/a.ts'), 'Again.'] });
  const world = await setUp(script, { files: SCOPED, attended: false });
  const first = await world.open({ task: 'Look.', agent: 'build' });
  await first.run.settled();
  await first.run.close();
  const { run } = await world.open({ resume: undefined });
  await run.send({ type: 'message', agent: ROOT, text: 'More.' });
  await run.settled();

  const { turns } = world.server;
  expect(turns.map((turn) => times('No any.', turn))).toEqual([0, 1, 1, 1]);
  expect(turns.map((turn) => times('Validate input.', turn))).toEqual([0, 0, 0, 1]);
  expect(new Set(turns.map(({ system }) => system)).size).toBe(1);
  expect(turns[0].system).toMatch(/ship.mdc: How to release$/);
});

test('a compaction keeps scoped instructions', async () => {
  const overflow = refuse(400, 'Too long.', { code: 'context_length_exceeded' });
  const steps = [read('api/a.ts'), ...Array(7).fill(read('big.txt')), read('api/a.ts')];
  const { server, events } = await play(
    (turn) => {
      if (turn.system.includes('your summary')) return 'It has read files.';
      return JSON.stringify(turn.body).length > 64_000 ? overflow(turn) : (steps.shift() ?? 'Finished.');
    },
    { files: SCOPED, agent: 'build' },
  );
  expect(events.some(({ type }) => type === 'history.compacted')).toBe(true);
  expect(['No any.', 'Validate input.'].map((text) => times(text, server.turns.at(-1)))).toEqual([1, 1]);
});
