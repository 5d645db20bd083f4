import { cpSync, writeFileSync } from 'node:fs';
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { runningElsewhere, stopElsewhere } from '../../../src/backlog';
import { bash, submit, write } from '../support/team';
import { userOf } from '../support/user';
import { backlogWorld, CLEAN } from '../support/world';
import { eventually, fleetWorld, forADollar, never, SLOW } from './support';

describe.runIf(process.platform !== 'win32')('with workers', () => {
  test('tickets go to their merges on other machines, and Temporal holds none of their text', SLOW, async () => {
    const building = new Set();
    let sawKey = '';
    const world = await fleetWorld(
      async ({ role, title, step, results }) => {
        if (role === 'fix') return [bash('echo both > shared.txt'), submit('pass', 'Joined.')];
        if (role !== 'implementation') return undefined;
        if (step > 0) return ((sawKey += results[0]), submit('pass', 'A confidential summary.'));
        building.add(title);
        await eventually(() => building.size).toBe(2);
        return bash(`echo ${title} > shared.txt; echo "queue=$TEMPORAL_NAMESPACE."`);
      },
      { backlog: { check: 'test -f README.md' } },
    );
    const ids = [await world.add('Walls'), await world.add('Roof')];
    // The driver needs no model.
    const machines = [world.machine(), world.machine()];
    world.write({ '~/.swarm/config.yaml': JSON.stringify({ backlog: world.settings }) });
    const driver = world.driver();
    await eventually(() => driver.output).toMatch(/Waiting for a worker.* swarm worker --temporal 127/);
    const workers = await Promise.all(machines.map((machine) => world.worker(machine)));

    expect(await driver.exited).toBe(0);
    expect((await Promise.all(ids.map(world.story))).sort()).toEqual([
      `done: product pass, architecture pass, implementation pass, gate fail, fix pass, qa pass, review pass, merged`,
      `done: ${CLEAN}, merged`,
    ]);
    expect([world.shared('show', 'develop:shared.txt'), world.parcels()]).toEqual(['both', '']);
    expect(sawKey).toContain('queue=.');
    for (const { child } of workers)
      expect(driver.output).toMatch(new RegExp(`implementation ended on \\S+:${child.pid}.*, at [<$]`));

    await eventually(async () => Object.values(await world.workflows()).map(({ status }) => status)).not.toContain(
      'RUNNING',
    );
    const workflows = await world.workflows();
    expect(Object.keys(workflows).sort()).toEqual(['check', 'spending', 'ticket/T-1', 'ticket/T-2']);
    expect(workflows['ticket/T-1'].activities + workflows['ticket/T-2'].activities).toBe(13);
    expect(workflows['ticket/T-1'].text).toContain('"stage":"review"');
    expect(JSON.stringify(workflows)).not.toMatch(/Walls|The body of|confidential|swarm-token/);
    for (const { child } of workers) child.kill('SIGTERM');
    expect(await Promise.all(workers.map(({ exited }) => exited))).toEqual([0, 0]);
  });

  test('a cap holds across workers to one request each, even while the driver is dead', SLOW, async () => {
    const begun = new Set();
    const world = await fleetWorld(async ({ title }) => {
      if (begun.add(title).size === 2) await driver.kill();
      await driver.exited;
      return forADollar(bash('true'));
    });
    for (const title of ['One', 'Two']) await world.add(title, 'role:implementation');
    const workers = await Promise.all([world.worker(), world.worker()]);
    const driver = world.driver('--max-cost', '5');
    for (const worker of workers) await eventually(() => worker.output).toContain(': cut short');
    expect(world.model.turns.length).toBeOneOf([5, 6]);

    const before = world.model.turns.length;
    const again = world.driver('--max-cost', '3');
    expect(await again.exited).toBe(1);
    expect(again.output).toContain('The cap of $3 is reached.');
    expect(world.model.turns.length - before).toBeOneOf([3, 4]);
    const costs = [...(await world.costs('T-1')), ...(await world.costs('T-2'))];
    expect(costs.reduce((sum, cost) => sum + Number(cost.replace('stopped ', '')), 0)).toBe(world.model.turns.length);
  });

  test("an editor sees each ticket's worker, stage and cost, and its Stop reaches the worker", SLOW, async () => {
    let isStuck = true;
    const world = await fleetWorld(({ step }) => {
      if (!isStuck)
        return (userOf(world).commit('swarm/T-1', 'mine.txt'), [write('rest.txt', ''), submit('pass', 'Done.')]);
      return step === 0 ? forADollar(write('half.txt', 'half\n')) : never();
    });
    const id = await world.add('One', 'role:implementation');
    await world.add('Two', 'role:product');
    await world.tracker.addBlocker('T-2', id);
    // In the driver's own clone.
    const worker = await world.worker(world);
    const driver = world.driver();
    const shown = new RegExp(`^\\$1.00 · implementation on \\S+:${worker.child.pid}`);
    await eventually(() => runningElsewhere(world)?.get(id) ?? '').toMatch(shown);
    expect(JSON.parse((await world.swarm('backlog', 'next', '--json')).stdout).tickets[0].detail).toMatch(shown);
    await eventually(() => world.model.inFlight()).toBe(1);
    // Status 1 is "no match". Any other is a search that failed.
    const search = () => world.shared('grep', 'body of One', ...world.parcels().split('\n'));
    expect(search).toThrow(expect.objectContaining({ status: 1 }));

    expect(stopElsewhere(world)).toBe(true);
    expect(await driver.exited).toBe(130);
    expect([world.model.inFlight(), await world.costs(id), runningElsewhere(world)]).toEqual([
      0,
      ['stopped 1'],
      undefined,
    ]);

    isStuck = false;
    await world.tracker.setState('T-2', 'done');
    expect(await world.driver().exited).toBe(0);
    expect(world.shared('diff', '--name-only', 'main', 'swarm/T-1')).toBe('half.txt\nmine.txt\nrest.txt');
  });

  test('what goes wrong on a worker has the effect that it has here, and names the worker', SLOW, async () => {
    const world = await fleetWorld(
      ({ title, response }) => {
        if (title === 'Two')
          response.writeHead(401, { 'content-type': 'application/json' }).end('{"error":{"message":"Bad key"}}');
        return undefined;
      },
      { backlog: { parallel: 1 } },
    );
    await world.add('One', 'role:implementation');
    await world.add('Two', 'role:product');
    const machine = world.machine();
    writeFileSync(`${machine.folder}/.git/hooks/pre-push`, '#!/bin/sh\necho "It holds a secret." >&2; exit 1', {
      mode: 0o755,
    });
    const { child } = await world.worker(machine);
    const driver = world.driver();
    expect(await driver.exited).toBe(1);
    expect(await world.lastComment('T-1')).toMatch(
      /BLOCKED[^]*On the worker \S+ .* stays on swarm-unpushed[^]*It holds a secret/,
    );
    expect(driver.output).toMatch(new RegExp(`On the worker \\S+:${child.pid}.*Bad key`));
    expect([await world.story('T-2'), world.stages().length]).toEqual(['doing: ', 2]);
  });
});

test('what keeps a worker or a driver from starting is named', SLOW, async () => {
  const world = await backlogWorld();
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await world.swarm(...args);
    return `${code} ${stderr}`;
  };
  expect(await refusal('worker')).toMatch(/^2 Name the server/);
  expect(await refusal('worker', '--temporal', 'http://localhost')).toMatch(/^2 --temporal: Write it as HOST:PORT/);
  expect(await refusal('backlog', 'auto', '--task-queue', 'ours')).toMatch(/^2 .* go with --temporal/);
  const notTemporal = new URL(world.model.url).host;
  expect(await refusal('backlog', 'auto', '--temporal', notTemporal)).toMatch(/^2 [^]*has no remote origin/);

  cpSync('dist', world.path('~/bare/dist'), { recursive: true });
  world.write({ '~/bare/package.json': '{ "type": "module" }' });
  const args = [world.path('~/bare/dist/cli.js'), 'worker', '--temporal', notTemporal];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: world.folder, env: world.env, encoding: 'utf8' });
  expect(`${status} ${stderr}`).toMatch(/^2 [^]*npm install -g .*@temporalio\/worker@\d/);
});
