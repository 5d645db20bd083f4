import { expect, test } from 'vitest';
import { bash, cast, NO_SANDBOX, write } from '../../support/acting';
import { call } from '../../support/harness';
import { gate } from '../../support/scripts';

test("the root's open question is back as soon as the run is, and its answer waits for the run to go on", async () => {
  const first = await cast(
    { root: [call('AskUser', { question: 'Which port?' })] },
    { agents: { root: { tools: ['AskUser'] } } },
  );
  await expect.poll(first.prompts).toHaveLength(1);
  await first.run.close();

  const { run, answer, agent } = await first.open({ resume: undefined });
  expect(await answer({ kind: 'reply', text: '8080' })).toMatchObject({ question: 'Which port?' });
  await expect.poll(() => agent('root').activity).toEqual({ kind: 'delayed', reason: 'paused' });
  await run.send({ type: 'continue' });
  await run.settled();
  expect(first.server.turns.at(-1).results).toEqual(['8080']);
});

test('a script that opens an interrupted run, as swarm undo does, leaves its open prompt for the user', async () => {
  const first = await cast({ root: [write('a.txt')] }, { mode: 'ask' });
  await expect.poll(first.prompts).toHaveLength(1);
  await first.run.close();
  expect((await first.swarm('undo', 'root')).stderr).toMatch(/no changes to undo/);

  const { prompts } = await first.open({ resume: undefined });
  await expect.poll(prompts).toMatchObject([{ target: 'a.txt' }]);
});

test('a call that a pause holds back obeys the mode chosen in the meantime, and asks once', async () => {
  const reply = gate(bash('touch made'));
  const { run, agent, answer, server, exists } = await cast(
    { root: [reply.reply] },
    { mode: 'auto', config: NO_SANDBOX },
  );
  await expect.poll(() => server.turns.length).toBe(1);
  await run.send({ type: 'pause' });
  reply.open();
  await expect.poll(() => agent('root').activity).toEqual({ kind: 'delayed', reason: 'paused' });
  await run.send({ type: 'configure', mode: 'ask' });
  await run.send({ type: 'continue' });

  expect(await answer({ kind: 'once' })).toMatchObject({ target: 'touch made' });
  await run.settled();
  expect(exists('made')).toBe(true);
});
