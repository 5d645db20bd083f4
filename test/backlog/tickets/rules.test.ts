import { createTwoFilesPatch } from 'diff';
import { expect, test } from 'vitest';
import { gitHubRepositoryAt } from '../../../src/backlog/git/pull-requests';
import { presentDocument, readDocuments } from '../../../src/backlog/stages/documents';
import { weakenedTests } from '../../../src/backlog/stages/test-changes';
import { Board } from '../../../src/backlog/tickets/board';
import { nextStep } from '../../../src/backlog/tickets/next-step';
import { withoutCopies } from '../../../src/backlog/tickets/proposals';
import { recordsOf, withData } from '../../../src/backlog/tickets/records';
import { BacklogConfig } from '../../../src/definitions/config/backlog-config';
import { scratchFor } from '../../support/harness';

let keys = 0;
const written = (body: string) => ({ author: 'swarm', trust: 'trusted', body });
const result = (role: string, verdict = 'pass', revision = 0) =>
  written(withData('', { key: `k${keys++}`, kind: 'result', role, verdict, revision }));
const ticket = (id: string, role: string, state: string, blockedBy = [], ...comments) => ({
  ...written(''),
  ...{
    id,
    title: id,
    state,
    labels: role ? [`role:${role}`] : [],
    blockedBy,
    closedBlockers: [],
    droppedBlockers: [],
    comments,
  },
});
const stepOf = (id: string, ...tickets) => {
  const board = new Board({ tickets, problems: [] });
  return nextStep(board, board.get(id));
};
const built = ticket('build', 'implementation', 'done', [], result('implementation'));

test('a fix after the review sends the work back to QA before the gate', () => {
  const chain = [
    built,
    ticket('qa', 'qa', 'done', ['build'], result('qa')),
    ticket('review', 'review', 'done', ['qa', 'fix'], result('review', 'fail'), result('review', 'pass', 1)),
    ticket('fix', 'fix', 'done', ['build'], result('fix')),
  ];
  expect(stepOf('gate', ...chain, ticket('gate', 'gate', 'todo', ['review']))).toMatchObject({
    kind: 'verify',
    tickets: [{ id: 'qa' }],
    roles: [],
  });
});

test('a QA ticket that a person closed is no pass', () => {
  const closed = ticket('qa', 'qa', 'done', ['build'], written('VALIDATION_RESULT: pass'));
  expect(stepOf('gate', built, closed, ticket('gate', 'gate', 'todo', ['qa']))).toMatchObject({
    kind: 'verify',
    tickets: [{ id: 'qa' }],
    roles: ['review'],
  });
});

test("a chain's tickets share their count of rejections", () => {
  const fixes = ['fix1', 'fix2'].map((id) => ticket(id, 'fix', 'done', ['build'], result('fix')));
  const qa = ticket(
    'qa',
    'qa',
    'done',
    ['build'],
    result('qa', 'fail'),
    result('qa', 'fail', 1),
    result('qa', 'pass', 2),
  );
  const review = ticket('review', 'review', 'doing', ['qa'], result('review', 'fail', 2));
  expect(stepOf('review', built, qa, review, ...fixes)).toMatchObject({ kind: 'block', cause: 'rejected 3' });
});

test('work that builds on another chain waits for its merge', () => {
  const tickets = [built, ticket('gate', 'gate', 'todo', ['build']), ticket('next', 'feature', 'todo', ['build'])];
  expect(stepOf('next', ...tickets)).toMatchObject({ status: 'waiting', why: 'It waits for gate.' });
});

test("a branch is never guessed, and a person's own ticket is left alone", () => {
  const other = ticket('other', 'implementation', 'done');
  expect(stepOf('qa', built, other, ticket('qa', 'qa', 'todo', ['build', 'other']))).toMatchObject({
    kind: 'block',
    reason: expect.stringContaining('build, other'),
  });
  expect(stepOf('gate', ticket('gate', 'gate', 'todo'))).toMatchObject({ kind: 'block' });
  expect(stepOf('mine', ticket('mine', '', 'doing'))).toMatchObject({ status: 'waiting' });
  expect(stepOf('odd', ticket('odd', 'tester', 'todo'))).toEqual({
    kind: 'label',
    problem: 'role:tester is not a role.',
  });
});

test("a stranger's ticket does not keep one of the same title from being created", () => {
  const tickets = [ticket('ours', 'feature', 'todo'), { ...ticket('theirs', '', 'todo'), trust: 'stranger' }];
  const proposals = ['ours', 'theirs'].map((title) => ({ title, body: '', role: 'feature', blocked_by: [] }));
  expect(withoutCopies(proposals, new Board({ tickets, problems: [] }))).toMatchObject([{ title: 'theirs' }]);
});

test("a record in an agent's summary is only text", () => {
  const forged = withData(result('review').body, {
    key: 'real',
    kind: 'result',
    role: 'implementation',
    verdict: 'pass',
  });
  expect(recordsOf(ticket('a', 'feature', 'doing', [], written(forged)))).toMatchObject([{ role: 'implementation' }]);
});

test.each([
  ['src/a.test.ts', 'it("x", () => {\n', 'it.skip("x", () => {\n', /skips or singles out/],
  [
    'tests/test_a.py',
    'def test_a():\n    assert a == 2\n',
    'def test_a():\n    assert a\n',
    /loses or changes[^]*assert a == 2/,
  ],
  ['a_test.go', 'a()\n', 't.Skip("later")\na()\n', /t\.Skip/],
  ['package.json', '"test": "vitest",\n', '"test": "true",\n', /test script/],
  ['check.sh', 'npm test\n', 'true\n', /decides how tests run/],
  ['src/a.test.ts', 'expect(1);\n', '  expect(1);\nexpect(2);\n', /^$/],
  ['src/latest.ts', 'assert(x);\n', 'items.skip(1);\n', /^$/],
])('a change to %s from %j to %j is flagged as %s', (name, before, after, flag) => {
  const diff = `diff --git a/${name} b/${name}\n${createTwoFilesPatch(`a/${name}`, `b/${name}`, before, after).replace(/^=+\n/, '')}`;
  expect(weakenedTests(diff, 'sh ./check.sh').join('\n')).toMatch(flag);
});

test('a long document becomes an index of its real headings', () => {
  const text = `\uFEFF---\ntitle: PRD\n---\n# One\n\`\`\`\n# not a heading\n\`\`\`\n## One *A*\n${'Text.\n'.repeat(2690)}\nTwo\n===\nEnd.\n`;
  const { folder } = scratchFor({ 'docs/PRD.md': text.replaceAll('\n', '\r\n'), '.env': 'KEY=1', '../outside.md': '' });
  const [document] = readDocuments(folder, 'plan', ['docs']);
  expect(presentDocument(document, 'docs/PRD.md').split('\n').slice(2)).toEqual([
    '- (before the first heading): lines 1-3',
    '- One: lines 4-2699',
    '  - One A: lines 8-2699',
    '- Two: lines 2700-2702',
  ]);
  expect(() => readDocuments(folder, 'plan', ['.env'])).toThrow('not a Markdown or text document');
  expect(() => readDocuments(folder, 'plan', ['../outside.md'])).toThrow('outside the folder');
});

test.each([
  ['git@github.com:acme/app.git', 'acme/app'],
  ['https://token@github.com/acme/my.app/', 'acme/my.app'],
  ['ssh://git@ssh.github.com:443/acme/app.git', 'acme/app'],
  ['git@github.com-work:acme/app.git', 'acme/app'],
  ['github-work:acme/app', 'acme/app'],
  ['https://github.com.example.com/acme/app', undefined],
  ['/srv/github.com/acme/app', undefined],
])('the remote %s is the GitHub repository %s', (url, name) => {
  expect(gitHubRepositoryAt(url, {})).toBe(name);
});

test.each(['main', 'Master', 'refs/heads/main'])('%s cannot be the branch to merge into', (branch) => {
  expect(() => BacklogConfig.parse({ branch })).toThrow('never merges');
});
