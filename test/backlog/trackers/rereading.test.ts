import { describe, expect, test } from 'vitest';
import { trackerWorld } from '../support/world';

/** A shared tracker, and the changes that only a person makes on it. */
async function sharedWorld(kind: 'linear' | 'github') {
  const world = await trackerWorld(kind);
  const { service } = world;
  const issue = (id: string) => service.issues[Number(id.replace('ENG-', '')) - 1];
  const edit = (id: string, onLinear: object, onGitHub: object) =>
    kind === 'linear' ? service.edit(id, onLinear) : Object.assign(issue(id), onGitHub);
  return {
    ...world,
    issue,
    edit,
    remove: (id: string) => edit(id, { trashed: true, archivedAt: '2026-01-01' }, { deleted: true }),
    listed: async (id: string) => (await world.tracker.list()).tickets.find((ticket) => ticket.id === id),
  };
}

describe.each(['linear', 'github'] as const)('reading %s again', (kind) => {
  test('shows every change that a merge depends on, to a closed ticket of its chain too', async () => {
    const { tracker, service, add, as, edit, remove, listed } = await sharedWorld(kind);
    const person = await as('member');
    const [other, owner] = [await add('Other', 'bug'), await add('Build', 'role:implementation')];
    const gate = await add('Ship', 'role:gate', owner);
    await tracker.setState(owner, 'done');
    await tracker.list();

    edit(owner, { title: 'New', description: 'Newer' }, { title: 'New', body: 'Newer' });
    expect(await listed(owner)).toMatchObject({ title: 'New', body: 'Newer' });
    await person.comment(owner, 'First');
    expect((await listed(owner)).comments).toMatchObject([{ body: 'First' }]);
    Object.assign(service.comments[0], { body: 'Second', updatedAt: '2099-01-01' });
    expect((await listed(owner)).comments).toMatchObject([{ body: 'Second' }]);
    service.comments.pop();
    expect((await listed(owner)).comments).toEqual([]);

    await person.comment(other, 'Mind this');
    await person.addBlocker(owner, other);
    const { tickets } = await tracker.list();
    expect(tickets.find(({ id }) => id === owner)).toMatchObject({ blockedBy: [other], closedBlockers: [] });
    expect(tickets.find(({ id }) => id === other).comments).toMatchObject([{ body: 'Mind this' }]);
    await person.setState(other, 'done');
    expect(await listed(owner)).toMatchObject({ closedBlockers: [other], droppedBlockers: [] });
    await person.archive(other);
    expect(await listed(owner)).toMatchObject({ droppedBlockers: [other] });

    remove(gate);
    expect(await listed(gate)).toBeUndefined();
    await expect(tracker.get(gate)).rejects.toThrow(`There is no ticket ${gate}`);
  });

  test('loses a ticket that was moved to another team or repository', async () => {
    const { tracker, add, edit, listed } = await sharedWorld(kind);
    const id = await add('One');
    await tracker.list();
    edit(id, { team: { id: 'another team' } }, { moved: true });
    expect(await listed(id)).toBeUndefined();
    await expect(tracker.get(id)).rejects.toThrow(`There is no ticket ${id}`);
  });

  test('finds a ticket that has left the project outside the queue', async () => {
    const { as, edit } = await sharedWorld(kind);
    const tracker = await as('swarm', { project: 'App' });
    const id = await tracker.create({ title: 'One', body: '', labels: ['role:feature'] });
    await tracker.list();
    edit(id, { projectId: undefined }, { labels: ['role:feature'] });
    expect((await tracker.list()).tickets).toEqual([]);
    expect((await tracker.get(id)).state).toBe('parked');
  });

  test('takes a blocker that was closed as a duplicate for dropped', async () => {
    const { add, edit, listed } = await sharedWorld(kind);
    const first = await add('First');
    const second = await add('Second', 'role:feature', first);
    edit(first, { state: 'Duplicate' }, { state: 'closed', state_reason: 'duplicate' });
    expect(await listed(second)).toMatchObject({ closedBlockers: [first], droppedBlockers: [first] });
  });
});

test('on Linear, a blocker that was archived unfinished or deleted is dropped, and one archived as done is not', async () => {
  const { add, service, listed, remove, tracker } = await sharedWorld('linear');
  const [done, unfinished, deleted] = [await add('Done'), await add('Unfinished'), await add('Deleted')];
  const id = await add('Last', 'role:feature', done, unfinished, deleted);
  await tracker.list();
  service.edit(done, { state: 'Done', archivedAt: '2026-01-01' });
  service.edit(unfinished, { archivedAt: '2026-01-01' });
  remove(deleted);
  expect(await listed(id)).toMatchObject({
    closedBlockers: [done, unfinished, deleted],
    droppedBlockers: [unfinished, deleted],
  });
});

test('a Linear team of 1,000 issues is read again in a few light requests', async () => {
  const { add, service, tracker, listed } = await sharedWorld('linear');
  const ids = [];
  for (let count = 0; count < 20; count++) ids.push(await add(`Open ${count}`));
  const [model, state] = [service.issues[0], service.states.find(({ name }) => name === 'Done')];
  for (let number = 21; number <= 1000; number++)
    service.issues.push({ ...model, id: `id-${number}`, identifier: `ENG-${number}`, state, labels: [] });
  const listing = await tracker.list();
  expect(listing.tickets).toHaveLength(1000);

  service.usage.points = service.requests.length = 0;
  expect(await tracker.list()).toEqual(listing);
  expect(service.requests).toHaveLength(5);
  expect(service.usage.points).toBeLessThan(3000);
  await tracker.comment(ids[3], 'Hello');
  service.requests.length = 0;
  expect((await listed(ids[3])).comments).toHaveLength(1);
  expect(service.requests).toHaveLength(6);
});

test('a GitHub repository of 1,050 issues counts only what has changed against the rate limit', async () => {
  const { add, as, service, tracker, listed } = await sharedWorld('github');
  const id = await add('One');
  for (let count = 1; count < 1050; count++)
    service.add('member', { title: 'Old', state: count % 10 ? 'closed' : 'open' });
  service.requests.length = 0;
  const listing = await tracker.list();
  // Its pages, and who the token belongs to.
  expect(service.counted()).toBe(12);
  service.requests.length = 0;
  expect(await tracker.list()).toEqual(listing);
  expect([service.counted(), service.requests.length]).toEqual([0, 11]);

  await (await as('member')).comment(id, 'Hello');
  service.requests.length = 0;
  expect((await listed(id)).comments).toHaveLength(1);
  expect(service.counted()).toBe(2);
  for (let count = 0; count < 50; count++) service.add('member', { title: 'New' });
  await tracker.list();
  const { number } = service.add('member', { title: 'First of a new page' });
  expect(await listed(String(number))).toBeDefined();
});

test("to a workflow's token, a private member is a member and the public is not", async () => {
  const { as, service } = await sharedWorld('github');
  const [actions, shy] = [await as('actions'), await as('private')];
  const id = await shy.create({ title: 'One', body: '', labels: ['role:feature'] });
  for (const who of ['private', 'stranger', 'actions']) await (await as(who)).comment(id, 'Hello');
  const trusts = async () =>
    (await actions.list()).tickets.flatMap((ticket) => [ticket, ...ticket.comments].map(({ trust }) => trust)).join();
  expect(await trusts()).toBe('member,member,stranger,trusted');
  delete service.rules.roles.shy;
  expect(await trusts()).toBe('stranger,stranger,stranger,trusted');

  service.rules.repository.private = true;
  service.rules.roles.shy = 'read';
  expect((await (await as('actions')).get(id)).trust).toBe('member');
});
