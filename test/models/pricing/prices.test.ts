import { expect, test } from 'vitest';
import { Gateway } from '../../../src/models/gateway';
import { PRESETS } from '../../../src/models/presets';
import { listedWindow, loadPrices, usageOf } from '../../../src/models/pricing/prices';
import { ModelSettings } from '../../../src/models/settings';
import { addUsage, formatCost, noUsage } from '../../../src/protocol/usage';
import { call, setUp } from '../../support/harness';
import { connect, finish, KEY, stream, usage } from '../wire';

await loadPrices();

/** Dollars for a million tokens in and a million out, in requests too short for a higher tier. */
function priceOf(list: string, model: string) {
  const { cost, isUpperBound } = usageOf({ input: 10_000, cached: 0, output: 10_000 }, undefined, list, model);
  return { dollars: Number((cost * 100).toFixed(2)), isUpperBound };
}

test.each([
  ['anthropic', 'claude-sonnet-5-6', 'claude-sonnet-4-6', 1_000_000],
  ['anthropic', 'claude-opus-5-6', 'claude-opus-4-1', 1_000_000],
  ['anthropic', 'claude-haiku-6-20270301', 'claude-haiku-4-5', 1_000_000],
  ['anthropic', 'claude-nova-1', 'claude-opus-4-1', 200_000],
  ['anthropic', 'nova', 'claude-opus-4-1', 200_000],
  ['openai', 'gpt-6.2-sol', 'gpt-5.6-sol', 1_050_000],
  ['openai', 'gpt-7-mini', 'gpt-5.4-mini', 400_000],
  ['openai', 'gpt-7-nova', 'gpt-4.5-preview', 1_050_000],
  ['openai', 'gpt-6-sol-pro', 'gpt-4.5-preview', 1_050_000],
  ['openai', 'gpt-7-pro', 'gpt-5.5-pro', 1_000_000],
  ['azure', 'Prod-GPT-6-Luna', 'gpt-5.6-luna', 1_050_000],
  ['azure', 'production', 'o1-pro', 200_000],
  ['azure', 'fast', 'o1-pro', 200_000],
  ['google', 'gemini-4-flash', 'gemini-3.5-flash', 1_000_000],
  ['google', 'gemma-4-31b-it', 'gemma-2-27b-it', 262_144],
  ['openrouter', 'anthropic/claude-sonnet-6', 'anthropic/claude-sonnet-4.6', 1_000_000],
  ['groq', 'openai/gpt-oss-400b', 'openai/gpt-oss-120b', 131_072],
])('on %s, %s costs at most what %s does, in a window of %i', (list, model, dearest, window) => {
  expect(priceOf(list, dearest).isUpperBound).toBeUndefined();
  expect(priceOf(list, model)).toEqual({ dollars: priceOf(list, dearest).dollars, isUpperBound: true });
  expect(listedWindow(list, model)).toBe(window);
});

test.each(Object.entries(PRESETS))('a name that %s has never listed is capped if it is hosted', (id, { needsKey }) => {
  const gateway = new Gateway({ settings: () => ModelSettings.parse({}), env: {} });
  const { cost, unpricedTokens } = gateway.mostUsage(`${id}/unheard-of`, 1000);
  expect([cost > 0, unpricedTokens === 0]).toEqual([needsKey, needsKey]);
  expect(gateway.facts(`${id}/unheard-of`).contextWindow >= 100_000).toBe(needsKey);
});

test("a long prompt counts at its family's higher tier, and the cache at its own rate", () => {
  const tokens = { input: 500_000, cached: 400_000, cacheWritten: 50_000, output: 1000 };
  const costOf = (model: string) => usageOf(tokens, undefined, 'anthropic', model).cost;
  expect(costOf('claude-sonnet-9')).toBeCloseTo(costOf('claude-sonnet-4-5'));
});

test('a price that is stated, configured or free is exact', async () => {
  const ask = async (id: string, fields = {}, model = {}) =>
    (await (await connect(id, [stream(finish(), usage(1_000_000, 0, fields))], { model })).ask()).usage;
  expect(formatCost(await ask('openrouter/new/model', { cost: 0.25 }))).toBe('$0.25');
  expect(formatCost(await ask('openrouter/new/model:free'))).toBe('$0.00');
  expect(formatCost(await ask('groq/new', {}, { price: { input: 2, output: 2 } }))).toBe('$2.00');
  expect(formatCost(await ask('openrouter/new/model', { cost: 0.01, is_byok: true }))).toBe('at most $150.00');
});

test('a sum says "at most" if any part does', () => {
  const [exact, bound] = [
    { ...noUsage(), cost: 1 },
    { ...noUsage(), cost: 0.001, isUpperBound: true },
  ];
  expect(formatCost(addUsage(exact, exact))).toBe('$2.00');
  expect(formatCost(bound)).toBe('at most $0.01');
  expect(formatCost([exact, bound, exact].reduce(addUsage))).toBe('at most $2.00');
  expect(formatCost(addUsage(bound, { ...exact, unpricedTokens: 5 }))).toBe('at most $1.00 + unknown');
});

test('a run on a model that is newer than the price list pauses at its dollar cap', async () => {
  const { server, host, open } = await setUp(({ step }) => ({
    calls: [call('Glob', { pattern: `*${step}` })],
    tokens: { input: 100_000, output: 10 },
  }));
  Object.assign(host.project().config.providers.custom, { type: 'groq' });
  host.env.SWARM_API_KEY = KEY;
  const { run, agent } = await open({ task: 'Go.', budget: 0, caps: { cost: 0.25, tokens: 0 } });
  await run.settled();
  expect(run.state.summary.pause?.cause).toBe('cap');
  expect(server.turns).toHaveLength(3);
  expect(formatCost(agent('root').subtreeUsage)).toBe('at most $0.30');
});
