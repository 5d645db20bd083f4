import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Run } from '../../../src/engine/run';
import { isAlive } from '../../support/acting';
import { call } from '../../support/model-server';
import { needsPosix } from '../../support/platform';
import { capOnHours } from '../support/hours';
import { startService } from '../support/service';
import { submit } from '../support/team';
import { backlogWorld, pipelineWorld } from '../support/world';

const never = () => new Promise<never>(() => {});
/** A million tokens cost a dollar. */
const PRICED = { models: { 'custom/scripted': { price: { input: 1, output: 1 }, context_window: 9_000_000 } } };
const forADollar = (...calls) => ({ calls, tokens: { input: 1_000_000, output: 0 } });

test("--max-cost leaves each stage's own cap as it is", async () => {
  const world = await backlogWorld(({ step }) => forADollar(call('Glob', { pattern: `${step}*` })), {
    config: { ...PRICED, max_cost: 2 },
  });
  const id = await world.add('One', 'role:product');
  await world.swarm('backlog', 'auto', '--max-cost', '100');
  expect(await world.story(id)).toBe('blocked: product blocked');
  expect(world.model.turns).toHaveLength(2);
});

test("Stop All in one stage stops them all, blocks none, and the stages' cost is not forgotten", async () => {
  let hangs = true;
  const world = await backlogWorld(
    ({ step }) => (!hangs ? undefined : step === 0 ? forADollar(call('Glob', { pattern: '*' })) : never()),
    { config: PRICED },
  );
  const ids = [await world.add('One'), await world.add('Two', 'role:product')];
  const runs: Run[] = [];
  const watcher = { say() {}, onRun: (run: Run) => (runs.push(run), () => {}) };
  const night = world.autopilot({}, { watcher });
  await expect.poll(() => world.model.turns.length, { timeout: 60_000 }).toBe(4);
  await runs[0].send({ type: 'stop' });
  expect(await night).toMatchObject({ why: 'stopped' });
  expect(await Promise.all(ids.map(world.story))).toEqual(['doing: ', 'doing: ']);
  expect(world.read('.swarm/digest.md')).toMatch(
    /Cut short: T-1 product: One, at \$1\.00[^]*Total: 2\.0M tokens, \$2\.00/,
  );

  hangs = false;
  await world.autopilot();
  expect(world.read('.swarm/digest.md')).toMatch(/- Cost: \$1\.\d\d, of which \$1\.00 in stages that were cut short/);
});

test('the digest has the merge commit, and what is blocked and why', async () => {
  const world = await pipelineWorld(({ title }) => (title === 'Two' ? submit('blocked', 'No key\nyet.') : undefined));
  await world.add('One');
  await world.add('Two');
  await world.autopilot();
  expect(world.read('.swarm/digest.md')).toContain(
    `Merged into develop: ${world.git('rev-parse', 'develop').slice(0, 10)}`,
  );
  expect(world.read('.swarm/digest.md')).toContain('- Blocked: T-2. No key yet.');
  await world.add('Three', 'role:feature', 'T-2');
  await world.autopilot();
  expect(world.read('.swarm/digest.md').split('## ').at(-1)).toMatch(
    /Blocked: T-2\. No key[^]*Waiting: T-3\. It waits for T-2/,
  );
});

test('a post that the webhook does not take is sent again, also on a later night, and then no more', async () => {
  let isDown = true;
  const hook = await startService(() => ({ status: isDown ? 503 : 200, body: {} }));
  const world = await pipelineWorld(undefined, { backlog: { webhook: hook.url } });
  await world.add('One');
  await world.autopilot();
  expect(hook.requests.length).toBeGreaterThan(1);
  isDown = false;
  await world.autopilot();
  expect(hook.requests.filter(({ status }) => status === 200)).toMatchObject([
    { body: { ticket: 'T-1', mergeCommit: world.git('rev-parse', 'develop') } },
  ]);
});

async function worldWithPrePush(script: string) {
  const world = await pipelineWorld(undefined, { remote: true });
  world.write({ '.git/hooks/pre-push': `#!/bin/sh\n${script}\n` });
  chmodSync(world.path('.git/hooks/pre-push'), 0o755);
  return { ...world, id: await world.add('One', 'role:implementation') };
}

test('a stop ends a push that hangs, with what it started', async () => {
  needsPosix('pids');
  const world = await worldWithPrePush('echo $$ > .git/pid.part; mv .git/pid.part .git/pid; exec sleep 600');
  const backlog = await world.open({ autopilot: world.limits() });
  const night = backlog.runAutopilot();
  await expect.poll(() => world.exists('.git/pid'), { timeout: 60_000 }).toBe(true);
  backlog.stop();
  expect(await night).toMatchObject({ why: 'stopped' });
  const pid = Number(world.read('.git/pid'));
  await expect.poll(() => isAlive(pid)).toBe(false);
  // The stage is paid for, so its result stands.
  expect(await world.story(world.id)).toMatch(/: implementation pass$/);
});

test('the cap on hours ends a fetch that hangs before the night has begun', async () => {
  const silent = await startService(never);
  const world = await pipelineWorld();
  world.git('remote', 'add', 'origin', `${silent.url}/app.git`);
  const endHours = capOnHours(7);
  const night = world.autopilot({ hours: 7 });
  await expect.poll(() => silent.requests.length).toBe(1);
  endHours();
  expect(await night).toMatchObject({ why: 'cap' });
});

test('a push that can never succeed blocks its ticket, whatever words it fails with', async () => {
  const world = await worldWithPrePush('echo "RPC failed; HTTP 413. The remote end hung up unexpectedly" >&2; exit 1');
  expect(await world.autopilot()).toMatchObject({ why: 'finished' });
  expect(await world.story(world.id)).toMatch(/^blocked/);
  expect(await world.lastComment(world.id)).toContain('HTTP 413');
});
