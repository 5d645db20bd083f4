import { expect, test, vi } from 'vitest';
import { AccessDenied, Outage } from '../../../src/backlog';
import { explain } from '../../../src/extension/backlog/remedies';
import { GitError } from '../../../src/workspace/git/git';

vi.mock('vscode', () => ({}));

const cause = new GitError('git push failed: fatal: something');
const outage = Object.assign(new Outage(`The git remote cannot be reached: ${cause.message}`), { cause });

test.each([
  [cause, 'Git could not do what the backlog needed.'],
  [new Error(`The work stays in /checkout. ${cause.message}`, { cause }), 'The work stays in /checkout.'],
  [new Error('The proposal still waits.', { cause }), 'The proposal still waits.'],
  [outage, 'The git remote cannot be reached.'],
  [new AccessDenied(cause.message, { cause }), 'The git remote does not let you in. Check that you can push to it.'],
])("the editor shows Swarm's own sentence, and logs git's words: %s", (error, text) => {
  const explanation = explain(error);
  expect(explanation.text).toBe(text);
  expect(explanation.detail).toContain(cause.message);
});
