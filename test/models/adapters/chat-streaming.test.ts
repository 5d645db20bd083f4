import { once } from 'node:events';
import http from 'node:http';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  called,
  connect,
  delta,
  DONE,
  dropped,
  finish,
  frames,
  json,
  open,
  result,
  says,
  stalled,
  stream,
  toolCall,
  usage,
  user,
} from '../wire';

const A = '{"file_path":"a"}';
const B = '{"file_path":"b"}';

test('usage comes from a last chunk with no choices', async () => {
  const { ask, requests } = await connect('custom/m', [stream(delta({ content: 'Hi' }), finish(), usage(70, 3), DONE)]);
  expect(await ask()).toMatchObject({ message: { text: 'Hi' }, usage: { inputTokens: 70, outputTokens: 3 } });
  expect(requests[0].body.stream_options).toEqual({ include_usage: true });
});

test('a finished reply whose usage is lost is kept, and its tokens are estimated', async () => {
  const { ask, requests } = await connect('custom/m', [dropped(delta({ content: 'x'.repeat(400) }), finish())]);
  const { usage: counted } = await ask({ messages: [user('y'.repeat(4000))] });
  expect(counted.outputTokens).toBe(100);
  expect(counted.inputTokens).toBeGreaterThan(1000);
  expect(requests).toHaveLength(1);
});

test("Azure's chunks without choices or without a delta are passed over", async () => {
  const filter = { choices: [{ index: 0, finish_reason: null, content_filter_results: {} }] };
  const { ask } = await connect('custom/m', [
    stream({ choices: [] }, delta({ content: 'Hi' }), filter, finish(), filter),
  ]);
  expect((await ask()).message.text).toBe('Hi');
});

test.each([
  [
    'interleaved fragments',
    'custom',
    [
      toolCall({ index: 0, id: 'a' }, 'Read', ''),
      toolCall({ index: 1, id: 'b' }, 'Read', '{"file'),
      toolCall({ index: 0 }, undefined, A),
      toolCall({ index: 1 }, undefined, '_path":"b"}'),
    ],
  ],
  ['no index and empty ids', 'gemini', [toolCall({ id: '' }, 'Read', A), toolCall({ id: '' }, 'Read', B)]],
  [
    'no index, in fragments',
    'gemini',
    [toolCall({ id: 'a' }, 'Read', '{"file'), toolCall({}, undefined, '_path":"a"}'), toolCall({ id: 'b' }, 'Read', B)],
  ],
  [
    'whole calls in one chunk',
    'mistral',
    [delta({ tool_calls: [A, B].map((args, n) => ({ id: `id${n}`, function: { name: 'Read', arguments: args } })) })],
  ],
  [
    'every call at index 0',
    'ollama',
    [toolCall({ index: 0, id: 'a' }, 'Read', A), toolCall({ index: 0, id: 'b' }, 'Read', B)],
  ],
  [
    'one id for every call',
    'custom',
    [toolCall({ index: 0, id: 'a' }, 'Read', A), toolCall({ index: 1, id: 'a' }, 'Read', B)],
  ],
  [
    'the name in every fragment',
    'custom',
    [
      toolCall({ index: 0, id: 'a' }, 'Read', '{"file'),
      toolCall({ index: 0, id: 'a' }, 'Read', '_path":"a"}'),
      toolCall({ index: 1, id: 'b' }, 'Read', B),
    ],
  ],
  ['arguments as objects', 'custom', [A, B].map((args, index) => toolCall({ index }, 'Read', JSON.parse(args)))],
])('two calls stay two calls with %s (%s), though the turn ends with "stop"', async (_, provider, chunks) => {
  const { ask } = await connect(`${provider}/m`, [stream(...chunks, finish('stop'), DONE)]);
  const { calls } = (await ask()).message;
  expect(calls).toMatchObject([
    { name: 'Read', arguments: A },
    { name: 'Read', arguments: B },
  ]);
  expect(new Set(calls.map(({ id }) => id).filter(Boolean)).size).toBe(2);
});

test('of usage that is repeated in every chunk, the last counts', async () => {
  const piece = (output: number) => ({ ...usage(50, output), ...delta({ content: 'a' }) });
  const { ask } = await connect('gemini/m', [stream(piece(1), piece(2), finish(), DONE)]);
  expect((await ask()).usage).toMatchObject({ inputTokens: 50, outputTokens: 2 });
});

test.each([
  ['groq', { prompt_tokens_details: { cached_tokens: 60 } }],
  ['deepseek', { prompt_cache_hit_tokens: 60 }],
  ['mistral', { num_cached_tokens: 60 }],
])("%s's cached tokens are counted", async (provider, fields) => {
  const { ask } = await connect(`${provider}/m`, [stream(finish(), usage(100, 1, fields))]);
  expect((await ask()).usage).toMatchObject({ inputTokens: 100, cachedTokens: 60 });
});

test('keep-alive comments hold a queued request past the stall limit', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const queued = async (response) => {
    open(response);
    // The client's end of the connection: once it has had a chunk, so has the watchdog.
    const client = Object.values(http.globalAgent.sockets)
      .flat()
      .find(({ localPort }) => localPort === response.socket.remotePort);
    for (let beat = 0; beat < 5; beat++) {
      response.write(': keep-alive\n\n');
      await once(client, 'data');
      await setImmediate();
      vi.advanceTimersByTime(50_000);
    }
    response.end(frames(delta({ content: 'At last' }), finish()));
  };
  const { ask } = await connect('deepseek/m', [queued], { provider: { stall_seconds: 60 } });
  const onDelay = (reason: string) => expect.unreachable(reason);
  expect((await ask({}, { onDelay })).message.text).toBe('At last');
});

test("Mistral's content arrays give their text, and model_length is a cut-off reply", async () => {
  const content = [
    { type: 'thinking', thinking: [{ type: 'text', text: 'Hmm' }] },
    { type: 'text', text: 'Hi' },
  ];
  const { ask } = await connect('mistral/m', [stream(delta({ content }), finish('model_length'))]);
  expect(await ask()).toMatchObject({ message: { text: 'Hi' }, truncated: true });
});

test.each([
  ['a response', (error) => json(400, { error })],
  ['a stream', (error) => stream({ error })],
])("Groq's tool_use_failed in %s becomes a call with broken arguments", async (_, answer) => {
  const error = {
    message: 'Failed to call a function.',
    code: 'tool_use_failed',
    failed_generation: '<function=Read>{a}',
  };
  const [call] = (await (await connect('groq/m', [answer(error)])).ask()).message.calls;
  expect(call.name).toBe('Read');
  expect(() => JSON.parse(call.arguments)).toThrow();
});

test.each(['{}', '{"file_path":"sr"}', '{"file_path":"sr'])(
  'a call cut off as %s cannot run, though vLLM calls it finished',
  async (args) => {
    const chunks = [toolCall({ index: 0, id: 'a' }, 'Read', A), toolCall({ index: 1, id: 'b' }, 'Read', args)];
    const { ask } = await connect('vllm/m', [stream(...chunks, finish('tool_calls'), usage(9, 50))], {
      model: { max_output_tokens: 50 },
    });
    const { message, truncated } = await ask();
    expect([truncated, message.calls[0].arguments]).toEqual([true, A]);
    expect(() => JSON.parse(message.calls[1].arguments)).toThrow();
  },
);

test('empty arguments are an empty object, and an id from an earlier turn is replaced', async () => {
  const { ask } = await connect('custom/m', [
    stream(toolCall({ index: 0, id: 'call_0' }, 'Read', ''), finish('tool_calls')),
  ]);
  const [call] = (await ask({ messages: [user('Go.'), called('call_0'), result('call_0')] })).message.calls;
  expect(call.arguments).toBe('{}');
  expect(call.id).not.toBe('call_0');
});

const half = [delta({ content: 'Half' }), toolCall({ index: 0, id: 'a' }, 'Read', A)];

test.each([
  ['just ends', stream(...half)],
  ['ends with [DONE] and no finish reason', stream(...half, DONE)],
  ['loses its connection', dropped(...half)],
  ['stalls', stalled(...half)],
  ['breaks off inside an event', stream(...half, 'data: {"choi')],
  [
    "holds OpenRouter's error object",
    stream(': OPENROUTER PROCESSING\n\n', ...half, { error: { code: 502, message: 'Gone' }, ...finish('error') }),
  ],
  ["holds llama.cpp's error line", stream(...half, 'error: {"code":500,"message":"Slot lost"}\n\n', finish(), DONE)],
  ['finishes for want of resources', stream(...half, finish('insufficient_system_resource'))],
])('a stream that %s is tried again, with no text or call doubled', async (kind, broken) => {
  const provider = kind === 'stalls' ? { stall_seconds: 1 } : {};
  const { ask, told, requests } = await connect('custom/m', [broken, says('Whole')], { provider });
  expect((await ask()).message).toEqual({ role: 'assistant', text: 'Whole', calls: [] });
  expect(told).toMatchObject({ text: 'Whole', restarts: 1, delays: [{ until: expect.any(Number) }] });
  expect(told.wasted).toMatchObject([{ outputTokens: expect.any(Number) }]);
  expect(requests[1].body).toEqual(requests[0].body);
});

test('a server that leaves the response open after [DONE] is hung up on', async () => {
  const { ask, requests } = await connect('custom/m', [stalled(delta({ content: 'Hi' }), finish(), DONE)]);
  expect((await ask()).message.text).toBe('Hi');
  expect(requests).toHaveLength(1);
});

test('a server that ignores `stream` is understood', async () => {
  const { ask } = await connect('custom/m', [
    json(200, { choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }),
  ]);
  expect((await ask()).message.text).toBe('Hi');
});

test('a reply is the same wherever its bytes are split, with any line ending and a BOM', async () => {
  let pieces: Buffer[];
  const { ask } = await connect('custom/m', [
    async (response) => {
      open(response);
      for (const piece of pieces) await sleep(1, response.write(piece));
      response.end();
    },
  ]);
  const cuts = fc.array(fc.nat(200), { maxLength: 6 });
  const property = fc.asyncProperty(
    cuts,
    fc.constantFrom('\n', '\r\n'),
    fc.constantFrom('', '\uFEFF'),
    async (at, ending, bom) => {
      const bytes = Buffer.from(
        bom + frames(delta({ content: 'né 🐝' }), delta({ content: '漢字' }), finish()).replaceAll('\n', ending),
      );
      pieces = [0, ...at.toSorted((a, b) => a - b)].map((start, index, all) => bytes.subarray(start, all[index + 1]));
      expect((await ask()).message.text).toBe('né 🐝漢字');
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 30 });
});
