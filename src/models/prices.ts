import type * as PriceData from '@pydantic/genai-prices';
import type { Usage } from '../protocol/usage';
import type { TokenCounts } from './provider';
import type { ModelOptions } from './settings';

let data: typeof PriceData | undefined;

/** The price lists take a megabyte, so they load when a provider that is in them is first used. */
export async function loadPrices(): Promise<void> {
  data ??= await import('@pydantic/genai-prices');
}

export function listedWindow(priceList: string | undefined, model: string): number | undefined {
  return priceList ? data?.calcPrice({}, model, { providerId: priceList })?.model.context_window : undefined;
}

/** The user's own price comes first, then what the provider says it charged, then its price list. */
export function usageOf(
  tokens: TokenCounts,
  price: ModelOptions['price'],
  priceList: string | undefined,
  model: string,
): Usage {
  const cached = Math.min(tokens.cached, tokens.input);
  const counts = { ...tokens, cached, cacheWritten: Math.min(tokens.cacheWritten ?? 0, tokens.input - cached) };
  const cost = price ? configuredCost(counts, price) : (tokens.cost ?? listedCost(counts, priceList, model));
  return {
    inputTokens: tokens.input,
    cachedTokens: cached,
    outputTokens: tokens.output,
    cost: cost ?? 0,
    unpricedTokens: cost === undefined ? tokens.input + tokens.output : 0,
  };
}

function configuredCost(
  { input, cached, cacheWritten = 0, output }: TokenCounts,
  price: NonNullable<ModelOptions['price']>,
): number {
  const fresh = (input - cached - cacheWritten) * price.input;
  const cache = cached * (price.cached ?? price.input) + cacheWritten * (price.cache_write ?? price.input);
  return (fresh + cache + output * price.output) / 1_000_000;
}

function listedCost(tokens: TokenCounts, priceList: string | undefined, model: string): number | undefined {
  if (!priceList) return undefined;
  const usage = {
    input_tokens: tokens.input,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWritten,
    output_tokens: tokens.output,
  };
  const listed = data?.calcPrice(usage, model, { providerId: priceList });
  // Some entries have no prices at all, which the package adds up to 0.
  const isPriced = listed && (listed.model_price.input_mtok !== undefined || model.endsWith(':free'));
  return isPriced ? listed.total_price : undefined;
}
