import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { setUp, start } from '../support/harness';
import { HOTEL_TASK, hotelStory } from '../support/hotel-story';

test('swarm run builds an app with three levels of agents, and the app passes its own test', async () => {
  const { swarm, modelFlags, folder, env } = await setUp(hotelStory());
  const { code, stdout, stderr } = await swarm('run', HOTEL_TASK, '--mode', 'auto', ...modelFlags);

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^The hotel app is \*\*built and running/);
  expect(stderr).toContain('[Backend › api-tests] done');
  expect(stderr).toContain('6/10 agents');
  expect(execFileSync(process.execPath, ['--test', 'api/rooms.test.mjs'], { cwd: folder, env }).toString()).toMatch(
    /pass 1/,
  );
  await expect(fetch(/http\S+/.exec(stdout)[0])).rejects.toThrow();
});

test('the app outlives the report, and a follow-up goes to the same team', async () => {
  const { run, agent } = await start(hotelStory(), { task: HOTEL_TASK, mode: 'auto' });
  await run.settled();
  const address = /http\S+/.exec(run.logs.of('a0').findLast((entry) => entry.kind === 'text').text)[0];
  expect(await (await fetch(address)).text()).not.toContain('Hotel');

  await run.send({ type: 'message', agent: 'a0', text: 'the page is blank, fix it' });
  await run.settled();
  expect(await (await fetch(address)).text()).toContain('<h1>Hotel</h1>');
  expect(agent('root')).toMatchObject({ status: 'done', spent: 6 });
});
