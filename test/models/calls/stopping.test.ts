import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { Gateway } from '../../../src/models/gateway';
import { ModelSettings } from '../../../src/models/settings';
import { connect, delta, stalled, user } from '../wire';

const OPENINGS = {
  'custom/model': [delta({ content: 'Hello' })],
  'openai/gpt-5': [{ type: 'response.output_text.delta', delta: 'Hello' }],
  'anthropic/claude-sonnet-4-6': [
    { type: 'message_start', message: { usage: { input_tokens: 5, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Hello' } },
  ],
};

/** Finalizers run a turn after the collection. */
async function collectGarbage() {
  for (let round = 0; round < 2; round++) {
    globalThis.gc();
    await sleep(10);
  }
}

/** A server that opens its reply, or sends nothing at all, and then holds on. */
async function holding(model, answers, tuning?) {
  const closed = [];
  const hold = (response, seen) => {
    const index = closed.push(false) - 1;
    response.on('close', () => (closed[index] = true));
    if (answers) stalled(...OPENINGS[model])(response, seen);
  };
  return { closed, ...(await connect(model, [hold], tuning)) };
}

describe.each(Object.keys(OPENINGS))('after a garbage collection, %s', (model) => {
  test.each([
    ['in mid-reply', true],
    ['before any answer', false],
  ])('hangs up when it is stopped %s', async (_, answers) => {
    const { ask, told, closed } = await holding(model, answers);
    const stop = new AbortController();
    const asked = ask({}, { signal: stop.signal });
    await expect.poll(() => [closed, told.text]).toEqual([[false], answers ? 'Hello' : '']);
    await collectGarbage();
    stop.abort(new Error('Stopped.'));
    await expect(asked).rejects.toThrow('Stopped.');
    await expect.poll(() => closed).toEqual([true]);
  });

  test('hangs up on a stalled reply and asks again', async () => {
    const { ask, told, closed } = await holding(model, true, { provider: { stall_seconds: 1.5 } });
    const stop = new AbortController();
    const asked = ask({}, { signal: stop.signal });
    await expect.poll(() => told.text).toBe('Hello');
    await collectGarbage();
    await expect.poll(() => closed.length > 1 && closed[0]).toBe(true);
    stop.abort(new Error('Stopped.'));
    await expect(asked).rejects.toThrow('Stopped.');
  });
});

test('a stop does not wait for a provider that ignores it, and what that sends later is dropped', async () => {
  let speak;
  const deaf = { complete: (_, { onText }) => new Promise(() => (speak = onText)) };
  const gateway = new Gateway({ settings: () => ModelSettings.parse({}), env: {}, providers: { deaf } });
  const stop = new AbortController();
  const heard = [];
  const asked = gateway.call(
    { model: 'deaf/model', system: '', tools: [], messages: [user('Go.')] },
    { signal: stop.signal, onText: (text) => heard.push(text), onDelay() {}, admit() {}, onAttemptEnd() {} },
  );
  await expect.poll(() => speak).toBeDefined();
  speak('early');
  stop.abort(new Error('Stopped.'));
  await expect(asked).rejects.toThrow('Stopped.');
  speak('late');
  expect(heard).toEqual(['early']);
});
