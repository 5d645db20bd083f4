import { readdirSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Lease, LEASE_MS, RENEW_MS } from '../../../src/backlog/session/lease';
import { TicketStore } from '../../../src/backlog/session/ticket-store';
import { withData } from '../../../src/backlog/tickets/records';
import { TRACKERS, trackerWorld } from '../support/world';

async function machines(kind) {
  const world = await trackerWorld(kind);
  /** Each name is a machine with a home of its own. */
  const take = async (name: string, account = 'swarm') => {
    const env = { SWARM_HOME: world.path(`~/${name}`), USER: name };
    const store = new TicketStore(await world.as(account), (work) => work(false));
    return Lease.take(store, { env, folder: world.folder }, new AbortController().signal);
  };
  const age = (milliseconds: number) => {
    if (world.service) return void (world.service.clock.ahead += milliseconds);
    const then = new Date(Date.now() - milliseconds);
    for (const name of readdirSync(world.path('.swarm/backlog/.notes')))
      utimesSync(world.path(`.swarm/backlog/.notes/${name}`), then, then);
  };
  return { ...world, take, age };
}

const whenDue = () => Date.now() + RENEW_MS;

describe.each(TRACKERS)('the lease on %s', (kind) => {
  test('a second automation is refused and told who holds it, until it is released', async () => {
    const { take, tracker } = await machines(kind);
    const first = await take('ada');
    await expect(take('ada')).rejects.toThrow(`(process ${process.pid})`);
    await expect(take('bob', 'member')).rejects.toThrow(/held by ada on .*since/);
    await first.release();
    await (await take('bob')).release();
    expect(await tracker.notes()).toEqual([]);
  });

  test('of several that start at once, one wins', async () => {
    const { take } = await machines(kind);
    const attempts = await Promise.allSettled(['ada', 'bob', 'cy'].map((name) => take(name)));
    expect(attempts.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
  });

  test("a silent holder's lease expires, and it learns that it has lost it", async () => {
    const { take, age } = await machines(kind);
    const first = await take('ada');
    age(LEASE_MS + 5000);
    await take('bob');
    expect(await first.renew(whenDue())).toBe(false);
  });
});

test('a renewed lease does not expire', async () => {
  const { take, age } = await machines('github');
  const first = await take('ada');
  age(LEASE_MS + 5000);
  expect(await first.renew(whenDue())).toBe(true);
  await expect(take('bob')).rejects.toThrow('held by ada');
});

test('a stranger cannot hold the backlog', async () => {
  const { take, as } = await machines('github');
  await (await take('ada')).release();
  await (await as('stranger')).addNote(withData('Mine.', { kind: 'lease', key: 'k', place: 'p', holder: 'mallory' }));
  await expect(take('bob')).resolves.toBeInstanceOf(Lease);
});

test("the list shows another machine's ticket as running, and a dead holder's as ready", async () => {
  const { take, add, tracker, age, swarm } = await machines('markdown');
  await tracker.setState(await add('One'), 'doing');
  await take('ada');
  expect((await swarm('backlog', 'next')).stderr).toContain('T-1 is running. product, by ada on');
  age(LEASE_MS + 5000);
  expect((await swarm('backlog', 'next')).stdout).toBe('T-1  One  (product)\n');
});
