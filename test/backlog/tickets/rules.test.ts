import { expect, test } from 'vitest';
import { Board } from '../../../src/backlog/tickets/board';
import { nextStep } from '../../../src/backlog/tickets/next-step';
import { withoutCopies } from '../../../src/backlog/tickets/proposals';
import { blockFacts, fingerprint, recordsOf, withData } from '../../../src/backlog/tickets/records';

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

test("a blocked ticket's reason is the stored one, whatever its comment says, and an older record's is its text", () => {
  const blocked = ticket('a', 'feature', 'blocked');
  const whyWith = (text: string, facts: object) =>
    stepOf('a', { ...blocked, comments: [written(withData(text, { key: 'k', kind: 'blocked', ...facts }))] }).why;
  expect(whyWith('Reworded.\n\nAdvice.', blockFacts(blocked, 'No key.\n\nDetails.'))).toBe('No key.');
  expect(whyWith('BLOCKED:\n\nNo key.\n\nAdvice.', { hold: fingerprint(blocked) })).toBe('No key.');
});
