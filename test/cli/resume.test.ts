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

test('resume gives its text to the root, whether the run was interrupted or done', async () => {
  const { open, swarm, modelFlags, server } = await setUp((turn) => /Say (.*)/.exec(turn.news)?.[1]);
  const { run } = await open({ task: 'Start.' });
  await expect.poll(server.inFlight).toBe(1);
  await run.close();
  const resume = (...args: string[]) => swarm('resume', ...args, ...modelFlags);

  expect(await resume(run.id, 'Say one.')).toMatchObject({ code: 0, stdout: 'one.\n' });
  expect(await resume(run.id, 'Say', 'two.')).toMatchObject({ code: 0, stdout: 'two.\n' });
  expect(await resume('Say three.')).toMatchObject({ code: 0, stdout: 'three.\n' });
  expect(await resume('--run', run.id, 'Say', 'four.')).toMatchObject({ code: 0, stdout: 'four.\n' });

  const requests = server.turns.length;
  expect(await resume(run.id.slice(1), 'Say five.')).toMatchObject({ code: 2 });
  expect(await resume('--agent', 'build', 'Say six.')).toMatchObject({ code: 2 });
  expect(await resume(run.id, ' ')).toMatchObject({ code: 2 });
  expect(server.turns).toHaveLength(requests);
});
