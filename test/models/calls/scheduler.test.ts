import { expect, onTestFinished, test, vi } from 'vitest';
import { connect, delta, json, says, stalled, user, type Responder } from '../wire';

const many = <Result>(count: number, make: (index: number) => Result) =>
  Array.from({ length: count }, (_, index) => make(index));
const task = (name: string) => ({ messages: [user(name)] });
const tasksOf = (requests) => requests.map(({ body }) => body.messages[1].content);

/** Holds every request until it is let go. */
function held() {
  const waiting: (() => void)[] = [];
  const answer: Responder = (...args) => waiting.push(() => says('ok')(...args));
  return { waiting, answer, reach: (count: number) => expect.poll(() => waiting.length).toBe(count) };
}

test.each([
  ['the run', 'custom', { concurrency: 3 }, 3],
  ['the provider', 'custom', { provider: { concurrency: 2 } }, 2],
  ['a local server', 'ollama', {}, 4],
])('the ceiling of %s holds, and the rest are shown as queued', async (_, provider, tuning, ceiling) => {
  const { waiting, answer, reach } = held();
  const { ask, told } = await connect(`${provider}/m`, [answer], tuning);
  let admitted = 0;
  const replies = Promise.all(many(12, () => ask({}, { admit: () => void admitted++ })));
  for (let round = 1; round <= 12 / ceiling; round++) {
    await reach(ceiling);
    expect(admitted).toBe(round * ceiling);
    waiting.splice(0).forEach((release) => release());
  }
  await replies;
  expect(told.delays).toEqual(many(12 - ceiling, () => ({ reason: 'queued' })));
});

test('500 streams can be open at once', async () => {
  const { waiting, answer, reach } = held();
  const { ask } = await connect('custom/m', [answer], { concurrency: 500 });
  const replies = Promise.all(many(500, () => ask()));
  await reach(500);
  waiting.forEach((release) => release());
  expect(await replies).toHaveLength(500);
});

test('one wave of refusals teaches the limit, and those that wait are shown as rate limited', async () => {
  const { waiting, answer, reach } = held();
  const refuse = json(429, {}, { 'retry-after-ms': '1' });
  const { ask, requests, told } = await connect('custom/m', [
    (...args) => (waiting.length < 10 ? answer : refuse)(...args),
  ]);
  const replies = Promise.all(many(40, () => ask()));
  await expect.poll(() => requests.length).toBe(32);
  await expect
    .poll(() => told.delays.filter(({ reason }) => reason === 'rate limited').length)
    .toBeGreaterThanOrEqual(30);
  for (let round = 0; round < 4; round++) {
    await reach(10);
    waiting.splice(0).forEach((release) => release());
  }
  await replies;
  expect(requests).toHaveLength(40 + 22);
});

test('a refusal of a lone request does not keep a later fan-out narrow', async () => {
  const { waiting, answer, reach } = held();
  const { ask } = await connect('custom/m', [json(529, {}), says('ok'), answer]);
  await ask();
  const replies = Promise.all(many(2 + 4 + 8 + 16, () => ask()));
  for (const width of [2, 4, 8, 16]) {
    await reach(width);
    waiting.splice(0).forEach((release) => release());
  }
  await replies;
});

test('Retry-After holds back everyone, the root too', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const { ask, requests, told } = await connect('custom/m', [json(429, {}, { 'retry-after': '20' }), says('ok')]);
  let first: Promise<unknown>;
  await new Promise((onDelay) => (first = ask(task('refused'), { onDelay })));
  const others = [ask(task('child')), ask(task('root'), { urgent: true })];
  expect(told.delays).toEqual(many(2, () => ({ reason: 'rate limited', until: requests[0].at + 20_000 })));
  vi.advanceTimersByTime(20_000);
  await Promise.all([first, ...others]);
  expect(requests).toHaveLength(4);
});

test('a request that keeps failing while others succeed fails alone, and is no outage', async () => {
  const answer: Responder = (response, seen) =>
    (tasksOf([seen])[0] === 'bad' ? json(500, {}) : says('ok'))(response, seen);
  const { ask } = await connect('custom/m', [answer], { provider: { outage_seconds: 0 } });
  // Each attempt waits for another request's success.
  let other: Promise<void> | undefined;
  // Time passes only between attempts, or a slow last one would make that success look old.
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const succeedLater = () => (vi.setSystemTime(Date.now() + 1000), ask(task('good')).then(() => undefined));
  const admit = () => (other = other ? undefined : succeedLater());
  await expect(ask(task('bad'), { admit })).rejects.toMatchObject({ kind: 'request' });
});

test('the root passes the queue', async () => {
  const { ask, requests } = await connect('custom/m', [says('ok')], { concurrency: 1 });
  await Promise.all([ask(task('a')), ask(task('b')), ask(task('c')), ask(task('root'), { urgent: true })]);
  expect(tasksOf(requests)).toEqual(['a', 'root', 'b', 'c']);
});

test('a request that the engine holds gives its slot to the next', async () => {
  const { ask, requests } = await connect('custom/m', [says('ok')], { concurrency: 1 });
  const holds = [];
  const first = ask(task('held'), { admit: () => holds.pop() });
  holds.push(ask(task('next')));
  await first;
  expect(tasksOf(requests)).toEqual(['next', 'held']);
});

test('a stop ends streaming and queued requests alike, counts what was spent, and frees every slot', async () => {
  let closed = 0;
  const hold: Responder = (response, seen) =>
    stalled(delta({ content: 'x' }))(
      response.on('close', () => closed++),
      seen,
    );
  const { ask, told, requests } = await connect('custom/m', [hold, hold, says('ok')], { concurrency: 2 });
  const stop = new AbortController();
  const outcomes = Promise.allSettled(many(6, () => ask({}, { signal: stop.signal })));
  await expect.poll(() => told.text).toBe('xx');
  stop.abort('stopped');
  expect(await outcomes).toEqual(many(6, () => ({ status: 'rejected', reason: 'stopped' })));
  await expect.poll(() => closed).toBe(2);
  expect([requests.length, told.wasted.length]).toEqual([2, 2]);
  expect((await ask()).message.text).toBe('ok');
});
