import { expect, test } from 'vitest';
import { Gateway } from '../../src/models/gateway';
import { withoutProviderKeys } from '../../src/models/keys';
import { ModelSettings } from '../../src/models/settings';
import { listModels, suggestModels } from '../../src/models/setup';
import { Refusal } from '../../src/protocol/errors';
import { connect, finish, json, KEY, says, serve, stream, usage } from './wire';

function gatewayWith(layer: object, env = {}, providers = {}) {
  const settings = ModelSettings.parse(layer);
  return new Gateway({ settings: () => settings, env, providers });
}

test.each([
  [undefined, 'groq/parent'],
  ['inherit', 'groq/parent'],
  ['fast', 'groq/small'],
  [' Haiku ', 'groq/small'],
  ['flash', 'groq/small'],
  ['pro', 'groq/run'],
  ['sonnet', 'groq/run'],
  ['strong', 'groq/run'],
  ['small', 'groq/small'],
  ['openai/gpt-5', 'openai/gpt-5'],
  ['vllm/qwen', 'vllm/qwen'],
])('an agent that wants %j gets %s', (wanted, model) => {
  const layer = { fast_model: 'groq/small', providers: { vllm: {} } };
  const gateway = gatewayWith(layer, { GROQ_API_KEY: KEY, OPENAI_API_KEY: KEY });
  expect(gateway.resolve(wanted, 'groq/parent', 'groq/run')).toEqual({ model });
});

test.each(['anthropic/claude-opus-5', 'ollama/llama3', 'nobody/x', 'gpt-4o', 'constructor/x', 'editor/gone'])(
  "an agent that wants %s, which this user has not set up, gets the run's model and a note",
  (wanted) => {
    const gateway = gatewayWith({}, { GROQ_API_KEY: KEY }, { editor: { has: () => false } });
    expect(gateway.resolve(wanted, 'groq/parent', 'groq/run')).toEqual({
      model: 'groq/run',
      note: expect.stringContaining(wanted),
    });
  },
);

test.each([
  ['anthropic/claude-haiku-4-5', 'groq/quick'],
  ['GPT-5 Mini (copilot)', 'groq/quick'],
  ['gemini-2.5-flash', 'groq/quick'],
  ['gemini-2.5-pro', 'groq/deep'],
  ['claude-opus-4.6-fast', 'groq/deep'],
  ['minimax/m2', 'groq/run'],
])('%s, which is not set up, falls back by its tier to %s', (wanted, model) => {
  const gateway = gatewayWith({ fast_model: 'groq/quick', strong_model: 'groq/deep' }, { GROQ_API_KEY: KEY });
  expect(gateway.resolve(wanted, 'groq/parent', 'groq/run')).toEqual({ model, note: expect.stringContaining(wanted) });
});

test('no more agents are given a model that its provider has never heard of', async () => {
  const { ask, gateway } = await connect('groq/retired', [json(404, { error: { message: 'No such model' } })]);
  await expect(ask()).rejects.toThrow(/no model "retired"/);
  expect(gateway.resolve('groq/retired', 'groq/run', 'groq/run').model).toBe('groq/run');
});

test.each([
  ['gpt-5', /PROVIDER\/NAME/],
  ['opnai/gpt-5', /no provider "opnai".*openai/],
  ['openai/gpt-5', /needs a key. Set OPENAI_API_KEY/],
  ['custom/m', /--base-url/],
  ['groq/m', /line break/],
])('a run cannot start on %s', (model, message) => {
  expect(() => gatewayWith({}, { GROQ_API_KEY: 'two\nlines' }).check(model)).toThrow(message);
});

test('commands get no key, whatever its letter case or the variable that holds it', () => {
  const env = { PATH: '/bin', Gemini_Api_Key: 'a', MISTRAL_API_KEY: 'b', OFFICE_KEY: 'c' };
  expect(withoutProviderKeys(env, { providers: { office: { api_key_env: 'OFFICE_KEY' } } })).toEqual({ PATH: '/bin' });
});

test.each([
  ['the list', 'groq/openai/gpt-oss-120b', {}, {}, { cost: expect.closeTo(0.15, 1), unpricedTokens: 0 }],
  [
    'the configuration',
    'groq/openai/gpt-oss-120b',
    { price: { input: 2, cached: 1, output: 1000 } },
    {},
    { cost: 1.6, unpricedTokens: 0 },
  ],
  ['the configuration, even at 0', 'ollama/m', { price: { input: 0, output: 0 } }, {}, { cost: 0, unpricedTokens: 0 }],
  ["OpenRouter's own figure", 'openrouter/new/model', {}, { cost: 0.25 }, { cost: 0.25, unpricedTokens: 0 }],
  ['nowhere, for a local model', 'ollama/llama3', {}, {}, { cost: 0, unpricedTokens: 1_000_100 }],
  ['nowhere, for a listed name on another server', 'custom/gpt-5', {}, {}, { cost: 0, unpricedTokens: 1_000_100 }],
])('the price comes from %s', async (_, id, model, fields, expected) => {
  const counts = usage(1_000_000, 100, { prompt_tokens_details: { cached_tokens: 500_000 }, ...fields });
  const { ask } = await connect(id, [stream(finish(), counts)], { model });
  expect((await ask()).usage).toMatchObject(expected);
});

test('the price and the window are known by the time the first request is admitted', async () => {
  const model = 'deepseek/deepseek-v4-pro';
  const { ask, gateway } = await connect(model, [says('ok')]);
  let known;
  await ask({}, { admit: () => void (known = { ...gateway.mostUsage(model, 10), ...gateway.facts(model) }) });
  expect(known).toMatchObject({ unpricedTokens: 0, contextWindow: 1_000_000 });
});

test.each([
  [
    'anthropic',
    ['claude-sonnet-5-5', 'claude-haiku-5-5', 'claude-opus-5-5'],
    [
      'claude-sonnet-4-20250514',
      'claude-sonnet-5',
      'claude-3-5-haiku-20241022',
      'claude-haiku-4-5-20251001',
      'claude-opus-4-8',
    ],
  ],
  [
    'openai',
    ['gpt-6.1-sol', 'gpt-6-luna', 'gpt-6-astra'],
    ['gpt-4o', 'gpt-5.5', 'gpt-5.5-pro', 'gpt-6-sol', 'gpt-5.4-mini'],
  ],
  [
    'gemini',
    ['gemini-3.8-flash', 'gemini-3.5-flash-lite', 'gemini-3.1-pro-preview'],
    ['gemini-2.5-flash', 'gemini-2.5-pro'],
  ],
  [
    'mistral',
    ['mistral-medium-latest', 'mistral-small-latest', 'mistral-large-latest'],
    ['mistral-medium-2505', 'codestral-latest'],
  ],
  ['deepseek', ['deepseek-v4-flash', 'deepseek-v4-flash', 'deepseek-v4-pro'], []],
  ['ollama', ['qwen3-coder:30b', 'qwen3-coder:30b', 'qwen3-coder:30b'], ['llama3.2:3b']],
])("%s's default, fast and strong models are %j", (provider, picks, others) => {
  expect(Object.values(suggestModels(provider, [...others, ...picks]))).toEqual(
    picks.map((name) => `${provider}/${name}`),
  );
});

test.each(['openai', 'anthropic', 'gemini'])(
  'set-up lists the chat models of %s, with the key from the environment',
  async (provider) => {
    const ids = ['one', 'text-embedding-3-small', 'models/gemini-3.8-flash'];
    const { url, requests } = await serve(json(200, { data: ids.map((id) => ({ id })) }));
    const env = { [`${provider.toUpperCase()}_API_KEY`]: ` ${KEY}\r\n` };
    expect(await listModels({ provider, baseUrl: url, env })).toEqual([
      'one',
      expect.stringMatching(/gemini-3.8-flash$/),
    ]);
    expect(requests[0].url).toMatch(/^\/v1\/models/);
    expect(requests[0].headers.authorization).toMatch(new RegExp(`${KEY}$`));
  },
);

test('a server may list no models', async () => {
  const { url } = await serve(json(404, {}));
  expect(await listModels({ provider: 'custom', baseUrl: `${url}/chat/completions`, env: {} })).toEqual([]);
});

test('set-up says plainly that the key is wrong, or that the server cannot be reached', async () => {
  const { url, close } = await serve(
    json(401, { error: { message: `Incorrect key ${KEY}.` } }, { connection: 'close' }),
  );
  const connection = { provider: 'openai', baseUrl: url, key: KEY, env: {} };
  await expect(listModels(connection)).rejects.toEqual(
    new Refusal(
      "OpenAI refused the key: Incorrect key [key] (HTTP 401). Enter a working key in Swarm's model set-up, or in OPENAI_API_KEY.",
    ),
  );
  await close();
  await expect(listModels(connection)).rejects.toThrow(
    /OpenAI cannot be reached at http.*Check that the server is running/,
  );
});
