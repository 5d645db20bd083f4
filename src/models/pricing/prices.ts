import type * as PriceData from '@pydantic/genai-prices';
import type { Usage } from '../../protocol/usage';
import { relativesOf, versionOf } from '../model-family';
import type { TokenCounts } from '../provider';
import type { ModelOptions } from '../settings';

type Price = NonNullable<ModelOptions['price']>;

/** What stands in for the price and the window of a model whose list lacks them. */
interface Fallback {
  prices: PriceData.ModelPrice[];
  window?: number;
}

let data: typeof PriceData | undefined;
const fallbacks = new Map<string, Fallback>();

/** Loads the price lists. They take a megabyte, so they wait until a listed provider is first used. */
export async function loadPrices(): Promise<void> {
  data ??= await import('@pydantic/genai-prices');
}

export function listedWindow(priceList: string | undefined, model: string): number | undefined {
  if (!priceList) return undefined;
  const listed = data?.calcPrice({}, model, { providerId: priceList });
  return listed?.model.context_window ?? fallbackFor(priceList, model)?.window;
}

/** Prices token counts: by the user's own price, else the provider's stated charge, else its price list. */
export function usageOf(
  tokens: TokenCounts,
  price: ModelOptions['price'],
  priceList: string | undefined,
  model: string,
): Usage {
  const cached = Math.min(tokens.cached, tokens.input);
  const { input, output } = tokens;
  // Written out, not spread: this runs several times for each request.
  const counts = { input, cached, cacheWritten: Math.min(tokens.cacheWritten ?? 0, input - cached), output };
  const usage: Usage = { inputTokens: input, cachedTokens: cached, outputTokens: output, unpricedTokens: 0, cost: 0 };
  const cost = price ? costAt(price, counts) : (tokens.cost ?? listedCost(counts, priceList, model));
  if (cost !== undefined) return Object.assign(usage, { cost });
  const prices = priceList && fallbackFor(priceList, model)?.prices;
  if (!prices) return Object.assign(usage, { unpricedTokens: input + output });
  const highest = Math.max(...prices.map((listed) => costAt(tierFor(input, listed), counts)));
  return { ...usage, cost: highest, isUpperBound: true };
}

function costAt(price: Price, { input, cached, cacheWritten = 0, output }: TokenCounts): number {
  const fresh = (input - cached - cacheWritten) * price.input;
  const cache = cached * (price.cached ?? price.input) + cacheWritten * (price.cache_write ?? price.input);
  return (fresh + cache + output * price.output) / 1_000_000;
}

function listedCost(tokens: TokenCounts, priceList: string | undefined, model: string): number | undefined {
  if (!priceList) return undefined;
  if (priceList === 'openrouter' && model.endsWith(':free')) return 0;
  const usage = {
    input_tokens: tokens.input,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWritten,
    output_tokens: tokens.output,
  };
  const listed = data?.calcPrice(usage, model, { providerId: priceList });
  return listed && pricesText(listed.model_price) ? listed.total_price : undefined;
}

/** Whether an entry prices text. The package adds up one that does not to 0. */
function pricesText(price: PriceData.ModelPrice): boolean {
  return price.input_mtok !== undefined && price.output_mtok !== undefined;
}

/** The rates for a prompt of this size. A long prompt can raise every rate of its request. */
function tierFor(inputTokens: number, price: PriceData.ModelPrice): Price {
  const rate = (listed: PriceData.ModelPrice[string]) =>
    typeof listed === 'object'
      ? Math.max(listed.base, ...listed.tiers.filter(({ start }) => inputTokens > start).map((tier) => tier.price))
      : listed;
  return {
    input: rate(price.input_mtok) ?? 0,
    output: rate(price.output_mtok) ?? 0,
    cached: rate(price.cache_read_mtok),
    cache_write: rate(price.cache_write_mtok),
  };
}

/** The fallback for an unlisted model: from its family, else from all of its provider's models. */
function fallbackFor(priceList: string, model: string): Fallback | undefined {
  if (!data) return undefined;
  const key = `${priceList}/${model}`;
  let fallback = fallbacks.get(key);
  if (fallback) return fallback;
  const all = modelsIn(priceList).filter((listed) => pricesOf(listed).length > 0);
  const family = relativesOf(model, all);
  const prices = (family.length > 0 ? family : all).flatMap(pricesOf);
  fallbacks.set(key, (fallback = { prices, window: nearestWindow(model, family) ?? medianWindow(all) }));
  return fallback;
}

/** The models in a price list, with those that it leaves to their makers' lists, as Azure's does. */
function modelsIn(priceList: string): PriceData.ModelInfo[] {
  const resold = data?.findProvider({ providerId: priceList })?.fallback_model_providers ?? [];
  return [priceList, ...resold].flatMap((providerId) => data?.findProvider({ providerId })?.models ?? []);
}

/** A model's present and coming prices. It has several if they depend on the hour, or are due to change. */
function pricesOf({ prices }: PriceData.ModelInfo): PriceData.ModelPrice[] {
  const all = Array.isArray(prices) ? prices : [{ prices }];
  const present = all.findLastIndex(
    ({ constraint }) => constraint?.type === 'start_date' && Date.parse(constraint.start_date) <= Date.now(),
  );
  return all
    .slice(Math.max(0, present))
    .map((one) => one.prices)
    .filter(pricesText);
}

/** The context window of the nearest version. A name without a version stands for the newest. */
function nearestWindow(model: string, family: PriceData.ModelInfo[]): number | undefined {
  const version = versionOf(model) ?? Math.max(...family.map(({ id }) => versionOf(id) ?? 0));
  const windows = family.flatMap(({ id, context_window: window }) =>
    window ? { window, distance: Math.abs(version - (versionOf(id) ?? 0)) } : [],
  );
  return windows.sort((a, b) => a.distance - b.distance || b.window - a.window)[0]?.window;
}

function medianWindow(models: PriceData.ModelInfo[]): number | undefined {
  const windows = models.flatMap((model) => model.context_window ?? []).sort((a, b) => a - b);
  return windows[Math.floor(windows.length / 2)];
}
