import type { Usage } from '../protocol/usage';
import { Charges } from './charges';
import type { Endpoint } from './endpoint';
import type { ModelError } from './errors';
import { dropReasoning, hasImages, outgoing } from './history';
import type { ModelFacts } from './models';
import { listedWindow, usageOf } from './prices';
import type { ModelRequest, Provider, ProviderRequest, TokenCounts } from './provider';
import type { ModelOptions } from './settings';
import { unreadPrompt } from './unread-prompt';

const USUAL_OUTPUT_TOKENS = 16_384;
const LEAST_OUTPUT_TOKENS = 1024;
const SMALLEST_WINDOW = 2048;
const WARNING_INTERVAL_MS = 600_000;

const OUTPUT_LIMIT = /max_(completion_|output_)?tokens|in the (completion|output)\b|output tokens/i;
const NO_VISION =
  /(not|n't|no|unknown|only|un)\W?.{0,40}(support|variant|found|accept)|multimodal|mmproj|must be a string/i;
const STALE_REASONING = /signature|thinking.? block|block.binding|encrypted.content|reasoning.? item|type .reasoning/i;

interface Sources {
  options: () => ModelOptions;
  endpoint: () => Endpoint;
  hostProvider?: Provider;
}

/** What is known of one model: from the configuration, its provider, the price list and its own refusals. */
export class Model {
  /** The provider has said that there is no such model. */
  isUnknown = false;
  private readonly charges = new Charges();
  private statedWindow?: number;
  private listedWindow?: number;
  private outputLimit = USUAL_OUTPUT_TOKENS;
  private refusesImages = false;
  private warnedAt = -Infinity;

  constructor(
    readonly provider: string,
    readonly name: string,
    private readonly sources: Sources,
  ) {}

  facts(): ModelFacts {
    const { context_window: configured, max_output_tokens: maxOutputTokens } = this.sources.options();
    this.listedWindow ??= listedWindow(this.priceList, this.name);
    const contextWindow =
      configured ??
      this.statedWindow ??
      this.sources.hostProvider?.facts?.(this.name)?.contextWindow ??
      this.listedWindow;
    const share = Math.max(LEAST_OUTPUT_TOKENS, Math.floor((contextWindow ?? Infinity) / 4));
    return { contextWindow, maxOutputTokens: maxOutputTokens ?? Math.min(this.outputLimit, share) };
  }

  usage(tokens: TokenCounts): Usage {
    return usageOf(tokens, this.sources.options().price, this.priceList, this.name);
  }

  /** The whole output limit, and no cache hit. Writing to the cache can cost more than plain input, or less. */
  mostUsage(input: number): Usage {
    const tokens = { input, cached: 0, output: this.facts().maxOutputTokens };
    const [plain, written] = [this.usage(tokens), this.usage({ ...tokens, cacheWritten: input })];
    const most = written.cost > plain.cost ? written : plain;
    if (this.sources.options().price) return most;
    return { ...most, cost: this.charges.mostFor(most, this.sources.endpoint().preset.statesCharges) };
  }

  answered(tokens: TokenCounts | undefined): void {
    this.isUnknown = false;
    this.charges.note(tokens, (counts) => this.usage(counts));
  }

  prepare(request: ModelRequest): ProviderRequest {
    return {
      model: this.name,
      system: request.system,
      ...outgoing(request, this.provider, this.hasVision),
      maxOutputTokens: this.facts().maxOutputTokens,
      effort: this.sources.options().reasoning_effort,
      toolCalls: this.sources.options().tool_calls,
      missedCall: request.missedCall,
      mustCall: request.mustCall,
    };
  }

  /** Learns from a refusal. True if the request will now be a different one, and so worth sending again. */
  adapt({ kind, message, details }: ModelError, sent: ProviderRequest): boolean {
    const { contextWindow = 0, status } = details;
    if (kind === 'overflow' && contextWindow >= SMALLEST_WINDOW) this.statedWindow = contextWindow;
    if (kind !== 'overflow' && kind !== 'request' && status !== 500) return false;
    if (
      hasImages(sent.messages) &&
      /image|vision|multimodal|content must be a string/i.test(message) &&
      NO_VISION.test(message)
    ) {
      this.refusesImages = true;
      return !this.hasVision;
    }
    if (kind === 'request' && STALE_REASONING.test(message)) return dropReasoning(sent.messages);
    // Groq counts the output limit against a minute's allowance.
    const exceedsAllowance = status === 413 && /tokens per minute/i.test(message);
    if (exceedsAllowance || (kind === 'request' && OUTPUT_LIMIT.test(message))) {
      this.outputLimit = Math.min(
        this.outputLimit,
        Math.max(LEAST_OUTPUT_TOKENS, Math.floor(sent.maxOutputTokens / 2)),
      );
    }
    return (exceedsAllowance || OUTPUT_LIMIT.test(message)) && this.facts().maxOutputTokens < sent.maxOutputTokens;
  }

  /** What the user should know about a request that succeeded. */
  warning(request: ModelRequest, tokens: TokenCounts | undefined): string | undefined {
    const id = `${this.provider}/${this.name}`;
    const news = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    if (hasImages(news) && !this.hasVision) return `${id} cannot see images, so it was told that one was left out.`;

    const { windowSetting } = this.sources.endpoint().preset;
    const isDue = Date.now() >= this.warnedAt + WARNING_INTERVAL_MS;
    if (!tokens || !windowSetting || this.sources.hostProvider || !isDue) return undefined;
    const warning = unreadPrompt(request, tokens.input, id, windowSetting);
    if (warning) this.warnedAt = Date.now();
    return warning;
  }

  private get hasVision(): boolean {
    const known = this.sources.options().vision ?? this.sources.hostProvider?.facts?.(this.name)?.vision;
    return !this.refusesImages && known !== false;
  }

  private get priceList(): string | undefined {
    return this.sources.endpoint().preset.priceList;
  }
}
