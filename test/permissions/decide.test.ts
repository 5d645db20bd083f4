import { symlinkSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide } from '../../src/permissions/decide';
import { ALL_EDITS, suggestRule } from '../../src/permissions/suggest';
import { MODES } from '../../src/protocol/rules';
import { rule, TOOLS } from '../support/acting';
import { scratchFor } from '../support/harness';
import { limits, policyWith, STRICTNESS, WORKSPACE } from './policy';

const edit = (file: string) => ({ kind: 'edit', path: path.resolve(WORKSPACE, file) });
const read = (file: string) => ({ kind: 'read', path: path.resolve(WORKSPACE, file) });
const run = (text: string) => ({
  kind: 'bash',
  text,
  unwrappedForms: [text],
  understood: true,
  readOnly: text === 'ls',
});
const answer = (access, changes = {}, workspace?: string) => decide(access, policyWith(changes, workspace)).action;

const make = run('make all');
const [allow, ask, deny] = STRICTNESS.map((action) => [rule('bash', 'make *', action)]);

describe('the order of decision', () => {
  test('within a source, the last match wins', () => {
    expect(answer(make, { user: [...deny, ...allow] })).toBe('allow');
    expect(answer(make, { user: [...allow, ...deny] })).toBe('deny');
    expect(answer(make, { user: [...deny, rule('bash', 'make all', 'defer')] })).toBe('ask');
  });

  test.each([{ user: deny }, { project: deny }, { agent: limits(deny) }])('a deny beats all else (%#)', (source) => {
    const open = { mode: 'auto', user: allow, project: allow, agent: limits(allow), granted: allow };
    expect(decide(make, policyWith({ ...open, ...source }))).toMatchObject({ action: 'deny', reason: /make \*/ });
  });

  test("a grant beats the user's ask and an ancestor's limits", () => {
    expect(answer(make, { user: ask, ancestors: [limits(deny)], granted: allow })).toBe('allow');
  });

  test("a pattern that the user marks ask beats the agent's allow, and a bare ask does not", () => {
    expect(answer(make, { mode: 'auto', user: ask, agent: limits(allow) })).toBe('ask');
    expect(answer(make, { user: [rule('bash', '*', 'ask')], agent: limits(allow) })).toBe('allow');
  });

  test("what an ancestor would be refused asks, unless the user's allow names it", () => {
    for (const ancestor of [limits(deny), limits([], ['Read']), limits([rule('edit', '*', 'deny')])]) {
      const policy = { mode: 'auto', ancestors: [limits(), ancestor], agent: limits(allow) };
      expect(answer(make, policy)).toBe('ask');
      expect(answer(make, { ...policy, user: [rule('bash', '*', 'allow')] })).toBe('ask');
      expect(answer(make, { ...policy, user: allow })).toBe('allow');
    }
  });

  test("the agent's answer comes before the project's, that before the user's, and that before the mode", () => {
    expect(answer(make, { agent: limits(allow), project: ask })).toBe('allow');
    expect(answer(make, { mode: 'auto', agent: limits(ask), project: allow })).toBe('ask');
    expect(answer(make, { mode: 'auto', project: ask, user: allow })).toBe('ask');
    expect(answer(make, { user: allow })).toBe('allow');
  });

  test.each([
    ['a read', read('a.ts'), 'allow allow allow'],
    ['a design document', edit('.swarm/artifacts/run/design.md'), 'allow allow allow'],
    ['an edit', edit('a.ts'), 'ask allow allow'],
    ['a read-only command', run('ls'), 'allow allow allow'],
    ['a command', make, 'ask ask allow'],
    ['the null device', edit('/dev/null'), 'allow allow allow'],
  ])('by mode, %s', (_, access, answers) => {
    expect(MODES.map((mode) => answer(access, { mode })).join(' ')).toBe(answers);
  });

  test.each([
    { agent: limits([], ['Read', 'Bash']) },
    { agent: limits([rule('edit', '*', 'deny'), rule('edit', 'docs/**', 'allow')]) },
    { user: [rule('edit', '*', 'deny')] },
  ])('in auto, one that may not edit gets commands only in a sandbox (%#)', (policy) => {
    expect(answer(make, { ...policy, mode: 'auto' })).toBe('ask');
    expect(answer(make, { ...policy, mode: 'auto', hasSandbox: () => true })).toBe('allow');
  });
});

describe('guarded paths', () => {
  const everything = [rule('*', '*', 'allow'), rule('edit', '**', 'allow'), rule('read', '**/*', 'allow')];
  const open = { mode: 'auto', agent: limits(everything), project: everything, user: everything, granted: [ALL_EDITS] };
  const protectedFiles = ['.git/config', '.GIT/hooks/x', 'api/.vscode/tasks.json', '.swarm/config.yaml', '.mcp.json'];
  const guarded = [
    ...[...protectedFiles, '.claude/agents/a.md', '.github/agents/a.md', '../project-2/a'].map(edit),
    ...['.env', 'api/.env.local', 'tls/Server.PEM', 'id_ed25519', '.npmrc', '../other'].map(read),
  ];

  test.each(guarded)('$kind $path asks until an allow of the user names it', (access) => {
    const named = suggestRule(access, policyWith().places);
    expect(answer(access, open)).toBe('ask');
    expect(answer(access, { agent: limits([named]), project: [named] })).toBe('ask');
    expect(answer(access, { user: [named] })).toBe('allow');
    expect(answer(access, { granted: [named] })).toBe('allow');
  });

  test.each([edit('.gitignore'), edit('.github/workflows/ci.yml'), edit('../temp/a'), read('.env.example')])(
    '$kind $path is ordinary',
    (access) => expect(answer(access, { mode: 'edits' })).toBe('allow'),
  );

  test("a loaded skill's folder is inside for reading only", () => {
    const places = { ...policyWith().places, skills: ['/no-such-folder/skills/pdf'] };
    expect(answer(read('../skills/pdf/run.py'), { places })).toBe('allow');
    expect(answer(edit('../skills/pdf/run.py'), { places, mode: 'auto' })).toBe('ask');
  });

  test('in a worktree, the main folder is outside but for its design documents, and its rules hold', () => {
    const places = { workspace: `${WORKSPACE}/.swarm/worktrees/a1`, mainFolder: WORKSPACE, inside: [] };
    const policy = { places, mode: 'auto', user: [rule('read', 'secrets/**', 'deny')] };
    const accesses = [edit('.swarm/worktrees/a1/a'), edit('.swarm/artifacts/a'), edit('a'), read('secrets/a')];
    expect(accesses.map((access) => answer(access, policy))).toEqual(['allow', 'allow', 'ask', 'deny']);
  });
});

describe('path patterns', () => {
  test.each([
    ['*.lock', 'api/yarn.lock', 'deny'],
    ['secrets', 'api/secrets/a', 'deny'],
    ['secrets/', 'Secrets/a', 'deny'],
    ['./a.ts', 'a.ts', 'deny'],
    ['./a.ts', 'src/a.ts', 'allow'],
    ['src/*.ts', 'src/deep/a.ts', 'allow'],
    ['../shared/**', '../shared/a', 'deny'],
    [`${WORKSPACE}/src/**`, 'src/a', 'deny'],
  ])('a deny of %s on %s: %s', (pattern, file, expected) => {
    expect(answer(read(file), { user: [rule('read', pattern, 'deny')] })).toBe(expected);
  });

  test('a deny that names a link holds for its target', () => {
    const { folder, path } = scratchFor({ 'store/a': '' });
    symlinkSync('store', path('secrets'));
    expect(answer(read(path('store/a')), { user: [rule('read', 'secrets/**', 'deny')] }, folder)).toBe('deny');
  });
});

describe('for any policy', () => {
  const settings = { seed: 20_251, numRuns: 600 };
  const files = ['a.ts', 'src/b.ts', '.env', '.git/config', '../out', '.swarm/artifacts/d.md', 'app/[id]/(x) {y}!.ts'];
  const access = fc.constantFrom(...files.map(read), ...files.map(edit), ...['ls', 'make all', 'git stash'].map(run));
  const patterns = ['*', '**', '*.ts', 'src/**', '.env', '.git/**', '../**', 'make *', 'git *', 'ls'];
  const anyRule = fc.record({
    subject: fc.constantFrom('*', 'read', 'edit', 'bash'),
    pattern: fc.constantFrom(...patterns),
    action: fc.constantFrom('allow', 'ask', 'deny', 'defer'),
  });
  const rules = fc.array(anyRule, { maxLength: 3 });
  const agent = fc.tuple(rules, fc.subarray(TOOLS)).map(([own, tools]) => limits(own, tools));
  const grants = rules.map((list) => list.map((one) => ({ ...one, action: 'allow' })));
  const policy = fc.record({
    mode: fc.constantFrom(...MODES),
    agent,
    ancestors: fc.array(agent, { maxLength: 2 }),
    user: rules,
    project: rules,
    granted: grants,
    hasSandbox: fc.boolean().map((value) => () => value),
    othersAreWriting: fc.boolean().map((value) => () => value),
  });
  const strictness = (...args) => STRICTNESS.indexOf(answer(...args));

  test('a further deny, ancestor or writer never loosens, and a grant never tightens or lifts a deny', () => {
    const property = fc.property(access, policy, anyRule, agent, grants, (wanted, base, extra, ancestor, granted) => {
      const before = strictness(wanted, base);
      const denial = { ...extra, action: 'deny' };
      for (const tighter of [
        { user: [...base.user, denial] },
        { project: [...base.project, denial] },
        { ancestors: [...base.ancestors, ancestor] },
        { othersAreWriting: () => true },
        { hasSandbox: () => false },
      ]) {
        expect(strictness(wanted, { ...base, ...tighter })).toBeGreaterThanOrEqual(before);
      }
      const after = strictness(wanted, { ...base, granted: [...base.granted, ...granted] });
      expect(after).toBeLessThanOrEqual(before);
      expect(after === 2).toBe(before === 2);
    });
    fc.assert(property, settings);
  });

  test("nothing in a repository's files opens a guarded path", () => {
    const guarded = fc.constantFrom(read('.env'), read('../out'), edit('.git/config'), edit('../out'));
    const property = fc.property(guarded, policy, (wanted, base) => {
      expect(answer(wanted, { ...base, user: [], granted: [] })).not.toBe('allow');
    });
    fc.assert(property, settings);
  });

  test('the rule that a card offers answers that card', () => {
    const property = fc.property(access, policy, (wanted, base) => {
      const quiet = { ...base, othersAreWriting: () => false };
      const granted = [suggestRule(wanted, policyWith().places)];
      expect(answer(wanted, { ...quiet, granted })).toBe(answer(wanted, quiet) === 'deny' ? 'deny' : 'allow');
    });
    fc.assert(property, settings);
  });
});
