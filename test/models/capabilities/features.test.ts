import { expect, test } from 'vitest';
import { byAgent, setUp } from '../../support/harness';
import { delegate } from '../../support/scripts';
import { eventsFor, named } from '../replies';
import { MODELS, strictServer } from '../strict/server';
import { connect, delta, dropped, finish, json, KEY, says, stream, toolCall } from '../wire';

const SONNET = 'anthropic/claude-sonnet-4-6';
const hello = stream(...eventsFor(SONNET, { text: 'Hi' }));
const refusal = (message: string, status = 400) => json(status, { error: { message } });
const ADAPTIVE = { type: 'adaptive', display: 'summarized' };

test.each([
  [SONNET, undefined, ADAPTIVE],
  ['anthropic/claude-opus-5-6', 'high', ADAPTIVE],
  [SONNET, 'none', { type: 'disabled' }],
  ['anthropic/claude-haiku-4-5', undefined, undefined],
  ['anthropic/claude-sonnet-4-20250514', undefined, undefined],
])('%s at effort %s is asked to think so: %j', async (model, effort, thinking) => {
  const { ask, requests } = await connect(model, [hello], { model: { reasoning_effort: effort } });
  await ask({ mustCall: true });
  expect(requests[0].body.thinking).toEqual(thinking);
  expect(requests[0].body.tool_choice).toEqual(thinking === ADAPTIVE ? undefined : { type: 'any' });
});

test("Anthropic's list says how a model of an unknown name thinks", async () => {
  const types = { adaptive: { supported: true }, disabled: { supported: false } };
  const data = [{ id: 'm', capabilities: { thinking: { types }, effort: { supported: true } } }];
  const { ask, gateway, requests } = await connect('anthropic/m', [json(200, { data }), hello], {
    model: { reasoning_effort: 'none' },
  });
  await gateway.learn('anthropic/m', new AbortController().signal);
  await ask();
  expect(requests[1].body).toMatchObject({ thinking: ADAPTIVE, output_config: { effort: 'low' } });
});

test.each([
  ['tools.0.custom.eager_input_streaming: Extra inputs are not permitted', 'eager_input_streaming'],
  ['adaptive thinking is not supported on this model', 'adaptive'],
  ['system.0.cache_control.ephemeral.ttl: Extra inputs are not permitted', 'ttl'],
])('after "%s" Claude is asked without it', async (message, field) => {
  const { ask, requests } = await connect(SONNET, [refusal(message), hello]);
  await ask({ mayWait: true });
  await ask({ mayWait: true });
  expect(requests.map(({ body }) => JSON.stringify(body).includes(field))).toEqual([true, false, false]);
});

test('a key for several workspaces pauses the run with the next step, and works with the id', async () => {
  const answer = (response, seen) =>
    (seen.headers['anthropic-workspace-id'] === 'wrkspc_1' ? hello : refusal('anthropic-workspace-id is required'))(
      response,
      seen,
    );
  await expect((await connect(SONNET, [answer])).ask()).rejects.toMatchObject({
    kind: 'auth',
    message: expect.stringMatching(/ANTHROPIC_WORKSPACE_ID or providers.anthropic.workspace_id/),
  });
  const { ask } = await connect(SONNET, [answer], { provider: { workspace_id: 'wrkspc_1' } });
  expect((await ask()).message.text).toBe('Hi');
});

test("an hour's cache is priced, and reserved, at twice the input", async () => {
  const usage = {
    input_tokens: 0,
    cache_creation_input_tokens: 3000,
    cache_creation: { ephemeral_1h_input_tokens: 1000 },
  };
  const [, ...rest] = eventsFor(SONNET, { text: 'Hi' });
  const { ask, gateway } = await connect(SONNET, [
    stream(named({ type: 'message_start', message: { usage } }), ...rest),
  ]);
  expect((await ask()).usage.cost * 1e6).toBeCloseTo(2000 * 3.75 + 1000 * 6 + 20 * 15);
  const [long, short] = [true, false].map((mayWait) => gateway.mostUsage(SONNET, 1000, { mayWait }).cost * 1e6);
  expect(long - short).toBeCloseTo(1000 * (6 - 3.75));
});

test.each([
  [
    SONNET,
    (body) => body.system[0].cache_control.ttl,
    (ttls) => expect(new Set(ttls)).toEqual(new Set(['1h', undefined])),
  ],
  ['openai/gpt-5.4', (body) => body.prompt_cache_key, (keys) => expect(new Set(keys).size).toBe(3)],
])('on %s, a parent and its two children are cached as suits each', async (model, read, check) => {
  const calls = ['a', 'b'].map((id) => ({ id, name: 'DelegateTask', args: JSON.stringify(delegate(id).args) }));
  const server = await strictServer(model, (answered) => (answered === 0 ? { calls } : { text: 'Fine.' }));
  const providers = { [model.split('/')[0]]: { base_url: server.url, api_key_env: 'KEY' } };
  const { host, open } = await setUp(byAgent({}), { config: { model, providers } });
  host.env.KEY = KEY;
  await (await open({ task: 'Go.', budget: 2 })).run.settled();
  expect([server.refusals, server.accepted.length > 3]).toEqual([[], true]);
  check(server.accepted.map(read));
});

test('thinking counts in the bill of an attempt that broke off', async () => {
  const { ask, told } = await connect('custom/m', [
    dropped(delta({ reasoning_content: 'x'.repeat(4000) })),
    says('Hi'),
  ]);
  await ask();
  expect(told.wasted).toMatchObject([{ outputTokens: 1000 }]);
});

const read = toolCall({ index: 0, id: 'a' }, 'Read', '{}');

test.each([
  ['ollama', { reasoning: 'Hm' }],
  ['vllm', { reasoning: 'Hm' }],
  ['llamacpp', { reasoning_content: 'Hm' }],
  ['custom', { content: '<think>Hm</think>' }],
])('%s gets the reasoning before a call back as it came: %j', async (provider, fields) => {
  const { messages } = await (await connect(`${provider}/m`, [stream(delta(fields), read, finish())])).replay();
  expect(messages[2]).toMatchObject(fields);
});

test('a server that refuses its own reasoning is not sent it again', async () => {
  const answers = [
    stream(delta({ reasoning: 'Hm' }), read, finish()),
    refusal("property 'reasoning' is unsupported"),
    says('Hi'),
  ];
  expect((await (await connect('custom/m', answers)).replay()).messages[2]).not.toHaveProperty('reasoning');
});

test('Kimi gets something for a call that came with no reasoning', async () => {
  const { replay, ...rest } = await connect('custom/m', [
    stream(read, finish()),
    refusal('thinking is enabled but reasoning_content is missing in assistant tool call message at index 2'),
    says('Hi'),
  ]);
  expect([(await replay()).messages[2].reasoning_content, rest.requests.length]).toEqual([' ', 3]);
});

test.each(MODELS.filter((model) => model !== SONNET))(
  '%s is told when it must call, if it has tools',
  async (model) => {
    const { ask, accepted } = await strictServer(model);
    await ask({ mustCall: true });
    await ask({ mustCall: true, tools: [] });
    const how = /^(?:llamacpp|custom)\//.test(model) ? 'json_schema' : 'required';
    expect(accepted.map((body) => body.tool_choice ?? body.response_format?.type)).toEqual([how, undefined]);
  },
);

test('a model that cannot be made to call is asked without that', async () => {
  const answers = [refusal("No endpoints found that support the provided 'tool_choice' value.", 404), says('Hi')];
  const { ask, requests } = await connect('openrouter/a/m', answers);
  await ask({ mustCall: true });
  await ask({ mustCall: true });
  expect(requests.map(({ body }) => body.tool_choice)).toEqual(['required', undefined, undefined]);
});

test.each([
  [403, 'Key limit exceeded (total limit).', 'credit', /raise the spending limit/],
  [404, 'No endpoints found that support tool use.', 'model', /Choose a model that has tool calls/],
  [404, 'No endpoints available matching your guardrail restrictions and data policy.', 'model', /privacy settings/],
])("OpenRouter's %i %s gets the right advice", async (status, message, kind, advice) => {
  const { ask } = await connect('openrouter/a/m', [refusal(message, status)]);
  await expect(ask()).rejects.toMatchObject({ kind, message: expect.stringMatching(advice) });
});
