import type { Image } from '../../protocol/conversation';
import type { Usage } from '../../protocol/usage';
import { familyAt, type Endpoint } from '../endpoint';
import { ModelError } from '../errors';
import { redact } from '../keys';
import type { ModelFacts, Sizing } from '../models';
import { StatedCharges } from '../pricing/charges';
import { listedWindow, usageOf } from '../pricing/prices';
import type { ModelRequest, Provider, ProviderRequest, TokenCounts } from '../provider';
import type { Route } from '../route';
import type { ModelOptions } from '../settings';
import { dropReasoning, hasImages, normalizeRequest } from './history';
import { ImageFilter } from './images';
import { ListingCache } from './listing-cache';
import { OutputLimit, USUAL_OUTPUT_TOKENS } from './output-limit';
import { RefusedTools } from './refused-tools';
import { unreadPrompt } from './unread-prompt';

const SMALLEST_WINDOW = 2048;
const SMALL_MODEL_PARAMETERS = 4e9;
/** The parameter count in a name such as `llama3.2:3b`. The `a3b` of `qwen3-30b-a3b` is only the active part. */
const BILLIONS_IN_NAME = /[-_:](\d+(?:\.\d+)?)b\b/i;
const WARNING_INTERVAL_MS = 600_000;
/** An image is checked when it is added and when it is sent, and a silent model must not be waited for each time. */
const PROBE_RETRY_MS = 60_000;

const STALE_REASONING = /signature|thinking.? block|block.binding|encrypted.content|reasoning.? item|type .reasoning/i;
const NO_FORCED_CALL = /tool.?choice|function.?calling.(mode|config)|forced? (tool|function)|tool.?mode/i;

interface Sources {
  options: () => ModelOptions;
  endpoint: () => Endpoint;
  hostProvider?: Provider;
}

/** What is known of one model: from the configuration, its provider, the price list and its own refusals. */
export class Model {
  /** The provider has said that there is no such model. */
  isUnknown = false;
  private readonly charges = new StatedCharges();
  private statedWindow?: number;
  private listedWindow?: number;
  private readonly lookup: ListingCache;
  private readonly outputLimit: OutputLimit;
  private readonly images: ImageFilter;
  private readonly tools: RefusedTools;
  private readonly countInName: number;
  private refusesForcedCalls = false;
  private visionProbe?: Promise<void>;
  private probeAgainAt = 0;
  private warnedAt = -Infinity;

  constructor(
    readonly provider: string,
    readonly name: string,
    private readonly sources: Sources,
  ) {
    this.countInName = Number(BILLIONS_IN_NAME.exec(name)?.[1]) * 1e9;
    this.lookup = new ListingCache(name);
    this.outputLimit = new OutputLimit(name);
    this.images = new ImageFilter(name, familyAt(sources.endpoint(), name) === 'anthropic');
    this.tools = new RefusedTools(`${provider}/${name}`);
  }

  async learn(route: Route, signal: AbortSignal): Promise<void> {
    const before = this.lookup.listing?.contextWindow;
    await this.lookup.refresh(route, signal);
    // The server has been started again with another window.
    if (before && before !== this.lookup.listing?.contextWindow) this.statedWindow = undefined;
  }

  facts(): ModelFacts {
    const { context_window: configured, max_output_tokens: maxOutputTokens } = this.sources.options();
    this.listedWindow ??= listedWindow(this.priceList, this.name);
    const contextWindow =
      configured ??
      this.statedWindow ??
      this.sources.hostProvider?.facts?.(this.name)?.contextWindow ??
      this.lookup.listing?.contextWindow ??
      this.listedWindow;
    return {
      contextWindow,
      isSmall: this.isSmall,
      maxOutputTokens: maxOutputTokens ?? this.outputLimit.tokens(this.lookup.listing, contextWindow),
    };
  }

  usage(tokens: TokenCounts): Usage {
    const priced = (counts: TokenCounts) => usageOf(counts, this.sources.options().price, this.priceList, this.name);
    const { input, cacheWritten = 0, cacheWrittenLong: long = 0 } = tokens;
    if (long === 0 || tokens.cost !== undefined) return priced(tokens);
    // A token that is cached for an hour costs as much as two plain ones.
    const usage = priced({ ...tokens, cacheWritten: cacheWritten - long });
    return { ...usage, cost: usage.cost + (priced({ input, cached: 0, output: 0 }).cost * long) / input };
  }

  /** The most that a request can use: the whole output limit, no cache hit, and a cache write if that costs more. */
  mostUsage(input: number, { rationed, mayWait }: Sizing = {}): Usage {
    const output = this.limitWithin(rationed ? USUAL_OUTPUT_TOKENS : Infinity);
    const cacheWrittenLong = mayWait && familyAt(this.sources.endpoint(), this.name) === 'anthropic' ? input : 0;
    const plain = this.usage({ input, cached: 0, output });
    const written = this.usage({ input, cached: 0, output, cacheWritten: input, cacheWrittenLong });
    const most = written.cost > plain.cost ? written : plain;
    if (this.sources.options().price) return most;
    return { ...most, cost: this.charges.mostFor(most, this.sources.endpoint().preset.statesCharges) };
  }

  answered(sent: ProviderRequest, tokens: TokenCounts | undefined): void {
    this.isUnknown = false;
    this.images.answered(sent.messages);
    this.tools.answered(sent.tools);
    this.charges.note(tokens, (counts) => this.usage(counts));
  }

  /** The request as this model takes it, and a sentence for each thing that is left out. */
  prepare(request: ModelRequest, outputLimit: number): { sent: ProviderRequest; omissions: string[] } {
    const { reasoning_effort: effort, tool_calls: toolCalls } = this.sources.options();
    const whole = normalizeRequest(request, this.provider, this.hasVision);
    const { tools, notes } = this.tools.select(whole.tools);
    const { messages, reasons } = this.images.filter(whole.messages);
    const mustCall = request.mustCall && tools.length > 0 && !this.refusesForcedCalls;
    const maxOutputTokens = this.limitWithin(outputLimit);
    const omissions = [...notes, ...reasons.map((reason) => `An image is left out, because ${reason}.`)];
    const fitted = { model: this.name, tools, messages, mustCall, maxOutputTokens, effort, toolCalls };
    return { sent: Object.assign({ isSmall: this.isSmall }, request, fitted), omissions };
  }

  /** Learns from a refusal. True if the request will now be a different one, and so worth sending again. */
  adapt({ kind, details, message: raw }: ModelError, sent: ProviderRequest): boolean {
    // The refusal's words may go into a note, or to the model.
    const message = redact(raw, this.sources.endpoint().key);
    const error = new ModelError(kind, message, details);
    const { contextWindow = 0, status } = details;
    if (kind === 'overflow' && contextWindow >= SMALLEST_WINDOW) this.statedWindow = contextWindow;
    const lowersLimit = () =>
      this.outputLimit.learn(error, sent.maxOutputTokens) && this.facts().maxOutputTokens < sent.maxOutputTokens;
    if (kind === 'credit') return lowersLimit();
    // llama.cpp refuses some requests with a 500, and the editor's models have no status.
    const mayBeRefusal = kind === 'transient' && (status === 500 || (!status && this.sources.hostProvider));
    if (kind !== 'overflow' && kind !== 'request' && !mayBeRefusal) return false;
    if (kind !== 'overflow') {
      if (sent.mustCall && NO_FORCED_CALL.test(message)) return (this.refusesForcedCalls = true);
      if (this.tools.learn(error, sent.tools)) return true;
    }
    if (this.images.learn(error, sent.messages)) return true;
    if (kind === 'request' && STALE_REASONING.test(message)) return dropReasoning(sent.messages);
    return lowersLimit();
  }

  /** What the user should know about a request that succeeded. */
  warning(request: ModelRequest, tokens: TokenCounts | undefined): string | undefined {
    const id = `${this.provider}/${this.name}`;
    const newMessages = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    if (hasImages(newMessages) && !this.hasVision)
      return `${id} cannot see images, so it was told that one was left out.`;

    const { windowSetting } = this.sources.endpoint().preset;
    const isDue = Date.now() >= this.warnedAt + WARNING_INTERVAL_MS;
    if (!tokens || !windowSetting || this.sources.hostProvider || !isDue) return undefined;
    const warning = unreadPrompt(request, tokens.input, id, windowSetting);
    if (warning) this.warnedAt = Date.now();
    return warning;
  }

  /** Runs `probe` once, unless it is known whether the model sees. The editor's models charge by the request. */
  async learnVision(probe: () => Promise<boolean>): Promise<void> {
    const family = familyAt(this.sources.endpoint(), this.name);
    const isKnown = this.statedVision !== undefined || this.images.refusesAll || this.images.hasSeenOne;
    if (isKnown || family === 'anthropic' || family === 'gemini' || this.sources.hostProvider) return;
    if (Date.now() >= this.probeAgainAt) {
      this.probeAgainAt = Infinity;
      this.visionProbe = probe().then((wasAnswered) => {
        if (!wasAnswered) this.probeAgainAt = Date.now() + PROBE_RETRY_MS;
      });
    }
    await this.visionProbe;
  }

  whyImageIsOmitted(image: Image): string | undefined {
    return this.hasVision ? this.images.reasonToOmit(image) : 'it cannot see images';
  }

  /** The output limit, lowered to `most` unless the user has configured one. */
  private limitWithin(most: number): number {
    return this.sources.options().max_output_tokens ?? Math.min(this.facts().maxOutputTokens, most);
  }

  private get isSmall(): boolean | undefined {
    const isSelfHosted = !this.sources.hostProvider && this.sources.endpoint().preset.windowSetting;
    const count = this.lookup.listing?.parameterCount ?? this.countInName;
    return isSelfHosted && count < SMALL_MODEL_PARAMETERS ? true : undefined;
  }

  private get hasVision(): boolean {
    return !this.images.refusesAll && this.statedVision !== false;
  }

  private get statedVision(): boolean | undefined {
    return (
      this.sources.options().vision ??
      this.sources.hostProvider?.facts?.(this.name)?.vision ??
      this.lookup.listing?.vision
    );
  }

  private get priceList(): string | undefined {
    return this.sources.endpoint().preset.priceList;
  }
}
