import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { TicketStore } from '../../../src/backlog/session/ticket-store';
import { dataIn, recordsOf, withData } from '../../../src/backlog/tickets/records';
import { createRetry } from '../../../src/backlog/trackers/retry';
import { AccessDenied, Outage } from '../../../src/backlog/trackers/tracker';
import { quickBackoff, TRACKERS, trackerWorld } from '../support/world';

const AWKWARD =
  'Ünï "quoted": $x {y} #1 \\n 🙂\n\n---\n<!-- end of swarm comment -->\n<!-- swarm comment, now -->\n```js\nx\n```';

describe.each(TRACKERS)('the contract, on %s', (kind) => {
  test('a ticket comes back as it was written', async () => {
    const { tracker } = await trackerWorld(kind);
    expect(await tracker.list()).toEqual({ tickets: [], problems: [] });
    const draft = { title: 'Fix: "this" #1 [now]', body: AWKWARD, labels: ['role:qa', 'bug'] };
    const id = await tracker.create(draft);
    await tracker.comment(id, AWKWARD);
    await tracker.comment(id, 'Second.');
    const ticket = await tracker.get(id);
    expect(ticket).toMatchObject({ ...draft, id, state: 'todo', blockedBy: [], trust: 'trusted' });
    expect(ticket.comments).toMatchObject([{ body: AWKWARD, trust: 'trusted' }, { body: 'Second.' }]);
    expect((await tracker.list()).tickets).toEqual([ticket]);
    await expect(tracker.get('404')).rejects.toThrow('There is no ticket 404');
  });

  test('every state leads to every other, and leaves the labels alone', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const id = await add('One');
    for (const state of 'doing todo blocked todo done doing blocked doing done blocked done done todo todo'.split(
      ' ',
    )) {
      await tracker.setState(id, state);
      expect((await tracker.list()).tickets).toMatchObject([{ state, labels: ['role:feature'] }]);
    }
  });

  test('labels and blockers can be set twice', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const [first, second] = [await add('First'), await add('Second', ['role:qa', 'role:fix'])];
    for (let time = 0; time < 2; time++) {
      await tracker.addLabel(second, 'swarm:assumption');
      await tracker.removeLabel(second, 'role:qa');
      await tracker.addBlocker(second, first);
    }
    expect(await tracker.get(second)).toMatchObject({ labels: ['role:fix', 'swarm:assumption'], blockedBy: [first] });
    expect((await tracker.get(first)).blockedBy).toEqual([]);
  });

  test('an archived ticket leaves the list, counts as dropped and keeps its ID', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const [kept, old] = [await add('Kept'), await add('Old')];
    await tracker.addBlocker(kept, old);
    await tracker.archive(old);
    expect((await tracker.list()).tickets).toMatchObject([{ id: kept, closedBlockers: [old], droppedBlockers: [old] }]);
    expect(await add('New')).not.toBe(old);
  });

  test('a blocker that is done is not dropped', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const first = await add('First');
    const second = await add('Second', 'role:feature', first);
    await tracker.setState(first, 'done');
    expect(await tracker.get(second)).toMatchObject({ blockedBy: [first], droppedBlockers: [] });
  });

  test('long lists come back whole and in order', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const ids = [];
    for (let number = 0; number < 103; number++) ids.push(await add(`Ticket ${number}`));
    for (const id of ids) await tracker.comment(ids[0], `About ${id}`);
    for (const id of ids.slice(1, 13)) await tracker.addBlocker(ids[0], id);
    const { tickets } = await tracker.list();
    expect(tickets.map(({ id }) => id).sort()).toEqual(ids.toSorted());
    const first = tickets.find(({ id }) => id === ids[0]);
    expect(first.comments.map(({ body }) => body)).toEqual(ids.map((id) => `About ${id}`));
    expect(first.blockedBy).toEqual(ids.slice(1, 13));
  });

  test('a comment past the size limit keeps its heading and its data', async () => {
    const { tracker, add } = await trackerWorld(kind);
    const id = await add('One');
    await tracker.comment(id, withData(`STAGE_RESULT: pass\n${'🙂x'.repeat(40_000)}`, { key: 'k' }));
    const [{ body }] = (await tracker.get(id)).comments;
    expect(body.length).toBeLessThanOrEqual(65_536);
    expect(dataIn(body, z.object({ key: z.string() }))).toMatchObject({
      key: 'k',
      text: expect.stringMatching(/^STAGE_RESULT/),
    });
  });

  test('notes are kept apart from the tickets', async () => {
    const { tracker, as } = await trackerWorld(kind);
    expect(await tracker.notes()).toEqual([]);
    await tracker.addNote('One');
    const [{ id, updatedAt }] = await (await as('swarm')).notes();
    expect(Math.abs(updatedAt - Date.now())).toBeLessThan(120_000);
    expect(await tracker.editNote(id, 'Two')).toBe(true);
    expect(await tracker.notes()).toMatchObject([{ id, body: 'Two', trust: 'trusted' }]);
    await tracker.removeNote(id);
    await tracker.removeNote(id);
    expect(await tracker.editNote(id, 'Three')).toBe(false);
    expect((await tracker.list()).tickets).toEqual([]);
  });
});

describe.each(['linear', 'github'] as const)('a shared tracker: %s', (kind) => {
  test("only trusted authors' comments can be records", async () => {
    const { tracker, add, as } = await trackerWorld(kind);
    const id = await add('One');
    for (const key of ['friend', 'member', 'stranger'])
      await (await as(key)).comment(id, withData('', { key, kind: 'merged' }));
    const ticket = await tracker.get(id);
    expect(ticket.comments.map(({ trust }) => trust)).toEqual(['trusted', 'member', 'stranger']);
    expect(recordsOf(ticket).map(({ key }) => key)).toEqual(['friend']);
  });

  test('a project narrows the backlog', async () => {
    const { add, as } = await trackerWorld(kind);
    const outside = await add('Outside');
    const project = await as('swarm', { project: 'App' });
    const inside = await project.create({ title: 'Inside', body: '', labels: [] });
    await project.addBlocker(inside, outside);
    expect((await project.list()).tickets).toMatchObject([{ id: inside, blockedBy: [outside], closedBlockers: [] }]);
  });

  test('failures say what kind they are', async () => {
    const { tracker, service, as } = await trackerWorld(kind);
    await expect((await as('nobody')).list()).rejects.toThrow(AccessDenied);
    await expect((await as('swarm', { team: 'OPS', repository: 'acme/gone' })).list()).rejects.toThrow(
      /OPS|acme\/gone/,
    );
    service.before = () => ({ status: 502 });
    await expect(tracker.list()).rejects.toThrow(Outage);
    const headers = { 'retry-after': '30' };
    service.before = () =>
      kind === 'linear'
        ? { status: 400, headers, body: { errors: [{ message: 'Slow down', extensions: { code: 'RATELIMITED' } }] } }
        : { status: 403, headers, body: { message: 'You have exceeded a secondary rate limit' } };
    const limited = await tracker.list().catch((error) => error);
    expect(limited).toBeInstanceOf(Outage);
    expect(limited.retryAfterMs).toBeGreaterThan(20_000);
    expect(limited.retryAfterMs).toBeLessThanOrEqual(30_000);
  });

  test('a write whose answer is lost is not made twice', async () => {
    const { tracker, service, add } = await trackerWorld(kind);
    const id = await add('One');
    const store = new TicketStore(
      tracker,
      createRetry({
        mostRetries: () => Infinity,
        backoff: quickBackoff,
        signal: new AbortController().signal,
        say() {},
      }),
    );
    const dropping = new Set(['Once', 'Made once']);
    service.after = ({ writes, body }) => {
      const { title, body: text } = body?.variables?.input ?? body ?? {};
      return writes && dropping.delete(title ?? text?.split('\n')[0]);
    };
    await store.record(id, 'Once', { kind: 'resumed' });
    await store.create('key', [{ title: 'Made once', body: '', role: 'feature', blocked_by: [id] }]);
    expect(dropping.size).toBe(0);
    expect((await store.read()).tickets).toMatchObject([{ comments: [{}] }, { title: 'Made once', blockedBy: [id] }]);
  });
});

test("Linear's states, label groups and relations are read as the team has them", async () => {
  const { service, add, as, tracker } = await trackerWorld('linear');
  const [first, second] = [await add('First', 'role:qa'), await add('Second')];
  expect(service.issues[0].labels).toMatchObject([{ name: 'qa' }]);
  service.relations.push({ type: 'related', from: service.issues[0], to: service.issues[1] });
  service.issues[1].state = service.states[0];
  expect(await tracker.get(second)).toMatchObject({ state: 'parked', blockedBy: [] });

  service.states.push({ id: 'stuck', name: 'Stuck', type: 'started', position: 9 });
  const named = await as('swarm', { states: { todo: 'backlog', blocked: 'Stuck' } });
  await named.setState(first, 'blocked');
  expect(service.issues[0].state.name).toBe('Stuck');
  expect((await named.get(second)).state).toBe('todo');
  await expect((await as('swarm', { states: { done: 'Shipped' } })).list()).rejects.toThrow(/no state Shipped.*Todo/);
});

test('GitHub leaves pull requests out, and reads an unchanged backlog without using the rate limit', async () => {
  const { service, add, tracker } = await trackerWorld('github');
  const id = await add('One');
  await tracker.comment(id, 'Hello');
  service.issues.push({ ...service.issues[0], number: 2, pull_request: {} });
  const listing = await tracker.list();
  expect(listing.tickets).toHaveLength(1);
  service.requests.length = 0;
  expect(await tracker.list()).toEqual(listing);
  expect(new Set(service.requests.map(({ status }) => status))).toEqual(new Set([304]));
});

test('GitHub sends nothing more until its exhausted limit is reset', async () => {
  const { service, tracker } = await trackerWorld('github');
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.round(Date.now() / 1000) + 900) };
  service.before = () => ({ status: 403, headers, body: { message: 'API rate limit exceeded' } });
  expect((await tracker.list().catch((error) => error)).retryAfterMs).toBeGreaterThan(800_000);
  await expect(tracker.list()).rejects.toThrow('rate limit');
  expect(service.requests).toHaveLength(1);
});
