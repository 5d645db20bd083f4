import { expect, onTestFinished, test, vi } from 'vitest';
import type { AgentContext } from '../../../src/engine/core/context';
import { fromSwarm, fromUser } from '../../../src/engine/mail/mail';
import { Worktrees } from '../../../src/engine/worktrees/worktrees';
import type { Mail } from '../../../src/protocol/events';
import { submitResult } from '../../../src/tools/submit-result';
import { act, type Cast } from '../../support/acting';
import { call } from '../../support/harness';

/** Stands in for the `beforeDone` step, and leaves this mail the first time that it runs. */
function stepThatMails(mail: Mail) {
  const step = vi.spyOn(Worktrees.prototype, 'merge').mockImplementationOnce(({ run, id }: AgentContext, ending) => {
    run.ledger.emit({ type: 'mail.sent', agent: id, mail });
    return Promise.resolve(ending);
  });
  onTestFinished(() => step.mockRestore());
}

const submit = (summary: string) => call('SubmitResult', { verdict: 'pass', summary });
const stage: Cast = { before: ({ host }) => Object.assign(host, { rootTools: [submitResult(() => undefined)] }) };

test.each([
  ['an answer', ['First.', 'Second.'], {}],
  ['SubmitResult', [submit('First.'), submit('Second.')], stage],
])('a step that mails a failure sends the agent back to work after %s', async (_, replies, setting) => {
  stepThatMails(fromSwarm('The tests fail.', true));
  const { run, server } = await act(replies, setting);
  expect(server.turns.map(({ news }) => news.includes('The tests fail.'))).toEqual([false, true]);
  const ends = run.logs.of('a0').filter(({ kind }) => kind === 'end');
  expect([ends.length, run.answer()]).toEqual([1, expect.stringContaining('Second.')]);
});

test.each([
  ['a notice', fromSwarm('A file has changed.', false)],
  ["the user's message", fromUser('message', { kind: 'plain', text: 'One more thing.' })],
])("%s does not undo SubmitResult's ending", async (_, mail) => {
  stepThatMails(mail);
  const { run } = await act([submit('First.')], stage);
  expect(run.logs.of('a0').find(({ kind }) => kind === 'end')?.text).toContain('First.');
});
