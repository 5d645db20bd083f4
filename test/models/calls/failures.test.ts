import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { connect, DONE, finish, json, KEY, says, serve, stream } from '../wire';

const wrapped = (message: string, more = {}) => ({ error: { message, ...more } });
const anthropic = (type: string, message: string, more = {}) => ({ type: 'error', error: { type, message, ...more } });
const google = (code: number, status: string, message: string, more = {}) => [
  { error: { code, status, message, ...more } },
];

test.each([
  ['auth', 'openai', 401, wrapped('Incorrect API key provided', { code: 'invalid_api_key' })],
  ['auth', 'anthropic', 401, anthropic('authentication_error', 'invalid x-api-key')],
  ['auth', 'gemini', 400, google(400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.')],
  ['auth', 'mistral', 401, { detail: 'Unauthorized' }],
  ['credit', 'openai', 429, wrapped('Out', { type: 'insufficient_quota', code: 'credit_balance_exhausted' })],
  ['credit', 'openai', 429, wrapped('Out', { type: 'insufficient_quota', code: 'project_spend_limit_exceeded' })],
  ['credit', 'anthropic', 400, anthropic('invalid_request_error', 'Your credit balance is too low')],
  ['credit', 'anthropic', 400, anthropic('invalid_request_error', 'You have reached your specified API usage limits.')],
  [
    'credit',
    'anthropic',
    429,
    anthropic('rate_limit_error', 'Capped', { details: { error_code: 'enforced_spend_limit_reached' } }),
  ],
  ['credit', 'openrouter', 402, wrapped('Add more', { code: 402 })],
  ['overflow', 'openai', 400, wrapped('Too long', { code: 'context_length_exceeded' })],
  ['overflow', 'openai', 400, wrapped('Your input exceeds the context window of this model.')],
  [
    'overflow',
    'openai',
    429,
    wrapped('Request too large for m on tokens per min (TPM)', { code: 'rate_limit_exceeded' }),
  ],
  [
    'overflow',
    'anthropic',
    400,
    anthropic('invalid_request_error', 'prompt is too long: 213462 tokens > 200000 maximum'),
  ],
  ['overflow', 'anthropic', 413, anthropic('request_too_large', 'Request exceeds the maximum size')],
  [
    'overflow',
    'gemini',
    400,
    google(400, 'INVALID_ARGUMENT', 'The input token count (9) exceeds the maximum number of tokens allowed (8).'),
  ],
  ['overflow', 'openrouter', 400, wrapped("This endpoint's maximum context length is 8192 tokens.")],
  ['overflow', 'openrouter', 400, wrapped('Provider returned error', { metadata: { raw: 'prompt is too long' } })],
  ['overflow', 'mistral', 400, { object: 'error', message: 'too large for model with 32768 maximum context length' }],
  ['overflow', 'groq', 400, wrapped('Please reduce the length of the messages or completion.')],
  ['overflow', 'llamacpp', 400, wrapped('Too long', { type: 'exceed_context_size_error' })],
  ['overflow', 'llamacpp', 500, wrapped('Context size has been exceeded.')],
  ['overflow', 'lmstudio', 400, { error: 'The number of tokens to keep is greater than the context length' }],
  ['overflow', 'ollama', 400, wrapped('prompt too long; exceeded max context length by 100 tokens')],
  ['request', 'openrouter', 403, wrapped('Your input was flagged by moderation')],
  ['request', 'mistral', 422, { object: 'error', message: { detail: [{ type: 'extra_forbidden' }] } }],
  ['request', 'custom', 200, wrapped('No such tool', { code: 400 })],
])('%s, and no retry, when %s answers %i %j', async (kind, provider, status, body) => {
  const { ask, requests } = await connect(`${provider}/m`, [json(status, body)]);
  await expect(ask()).rejects.toMatchObject({ kind, message: expect.not.stringMatching(/no body|\[object/) });
  expect(requests).toHaveLength(1);
});

test.each([
  ['rate limited', 'openai', 429, wrapped('Wait', { code: 'rate_limit_exceeded' }), {}],
  ['rate limited', 'openai', 429, wrapped('Wait', { code: 'slow_down' }), {}],
  ['rate limited', 'anthropic', 529, anthropic('overloaded_error', 'Overloaded'), {}],
  ['rate limited', 'openrouter', 402, wrapped('Too much in flight'), { 'retry-after': '0.05' }],
  [
    'rate limited',
    'gemini',
    429,
    google(429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota, please check your plan and billing details.'),
    {},
  ],
  ['server error', 'custom', 500, wrapped('Oops'), {}],
  ['server error', 'custom', 408, wrapped('Timeout'), {}],
  ['server error', 'anthropic', 502, 'Bad gateway', {}],
])('"%s", and one retry, when %s answers %i %j', async (reason, provider, status, body, headers) => {
  const { ask, told, requests } = await connect(`${provider}/m`, [
    json(status, body, headers),
    json(400, wrapped('Second')),
  ]);
  await expect(ask()).rejects.toThrow('Second');
  expect([requests.length, told.delays[0]?.reason ?? reason, told.wasted]).toEqual([2, reason, []]);
});

test.each([
  ['retry-after-ms before Retry-After', () => json(429, {}, { 'retry-after-ms': '20000', 'retry-after': '90' })],
  ['Retry-After in seconds', () => json(429, {}, { 'retry-after': '20' })],
  ['Retry-After as a date', () => json(503, {}, { 'retry-after': new Date(Date.now() + 20_000).toUTCString() })],
  [
    "Gemini's retryDelay",
    () => json(429, google(429, 'RESOURCE_EXHAUSTED', 'Wait', { details: [{ retryDelay: '20s' }] })),
  ],
])('the wait follows %s, and a stop ends it', async (_, answer) => {
  const { ask, told, requests } = await connect('gemini/m', [(...args) => answer()(...args)]);
  const stop = new AbortController();
  const asked = ask({}, { signal: stop.signal });
  await expect.poll(() => told.delays.length).toBe(1);
  stop.abort(new Error('Stopped'));
  await expect(asked).rejects.toThrow('Stopped');
  expect(told.delays[0].until - requests[0].at).toBeGreaterThan(18_000);
  expect(told.delays[0].until - Date.now()).toBeLessThanOrEqual(20_100);
});

test.each([[[]], [[finish(), DONE]]])(
  "LM Studio's empty answer is an overflow that names the setting",
  async (chunks) => {
    const { ask } = await connect('lmstudio/m', [stream(...chunks)]);
    await expect(ask()).rejects.toMatchObject({ kind: 'overflow', message: expect.stringMatching(/Context Length/) });
  },
);

test("llama.cpp's error line can be an overflow, which teaches the window", async () => {
  const line = 'error: {"code":400,"message":"Too long","type":"exceed_context_size_error","n_ctx":8192}\n\n';
  const { ask, gateway } = await connect('llamacpp/m', [stream(line, DONE)]);
  await expect(ask()).rejects.toMatchObject({ kind: 'overflow' });
  expect(gateway.facts('llamacpp/m')).toEqual({ contextWindow: 8192, maxOutputTokens: 2048 });
});

test.each([
  ['openai', json(401, wrapped(`Incorrect API key provided: ${KEY} (sk-proj-****abcd)`))],
  ['anthropic', json(400, anthropic('invalid_request_error', `${'x'.repeat(590)}${KEY}`))],
  ['custom', stream(wrapped(`Bad header: Bearer ${KEY}`, { code: 400 }))],
])("no part of the key is in %s's error", async (provider, answer) => {
  const error = await (await connect(`${provider}/m`, [answer])).ask().catch((thrown) => thrown);
  expect(error.message).toContain('[key]');
  expect(inspect(error)).not.toMatch(/test-key|abcd/);
});

test('a redirect is not followed, so the key stays with the chosen host', async () => {
  const elsewhere = await serve(says('Hi'));
  const { ask } = await connect('anthropic/m', [json(307, {}, { location: elsewhere.url })]);
  await expect(ask()).rejects.toThrow(/redirect/);
  expect(elsewhere.requests).toEqual([]);
});

test('a web page at the address says to check the address', async () => {
  const { ask } = await connect('custom/m', [json(200, '<html>', { 'content-type': 'text/html' })]);
  await expect(ask()).rejects.toThrow(/web page.*Check the model's name and the address/);
});

test('a server that is not running is an outage that names its address', async () => {
  const { ask, close, url } = await connect('ollama/m', []);
  await close();
  await expect(ask()).rejects.toMatchObject({
    kind: 'outage',
    message: expect.stringContaining(`Ollama cannot be reached at ${url}`),
  });
});

test.each([
  ['fails for too long', json(500, wrapped('Down')), { outage_seconds: 0 }, /Down/],
  ['refuses for too long', json(429, wrapped('Busy')), { outage_seconds: 0.05 }, /Busy/],
  ['asks for an hour', json(429, wrapped('Daily limit'), { 'retry-after': '3600' }), {}, /Daily limit.*60 min/],
])('a provider that %s is an outage', async (_, answer, provider, message) => {
  const { ask } = await connect('custom/m', [answer], { provider });
  await expect(ask()).rejects.toMatchObject({ kind: 'outage', message: expect.stringMatching(message) });
});
