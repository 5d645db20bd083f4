import { expect, test } from 'vitest';
import { hang, setUp } from '../support/harness';

test('resume goes on with a stopped run, and spends nothing on one that is done', async () => {
  const { open, swarm, modelFlags, server } = await setUp((turn) => (/Go on/.test(turn.news) ? 'Back.' : undefined));
  const { run } = await open({ task: 'Start.' });
  await run.send({ type: 'stop' });
  await run.close();
  expect(await swarm('resume', ...modelFlags)).toMatchObject({ code: 0, stdout: 'Back.\n' });

  const requests = server.turns.length;
  expect(await swarm('resume', ...modelFlags)).toMatchObject({ code: 0, stdout: 'Back.\n' });
  expect(server.turns).toHaveLength(requests);
});

test('resume leaves an interrupted backlog stage to the backlog', async () => {
  const { open, swarm, modelFlags, path } = await setUp(hang, { files: { '~/checkout/a.txt': '' } });
  const { run } = await open({ task: 'Start.', workspace: path('~/checkout') });
  await run.close();
  expect(await swarm('resume', ...modelFlags)).toMatchObject({ code: 2, stderr: expect.stringMatching(/backlog/) });
});
