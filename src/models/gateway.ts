import type { Image } from '../protocol/conversation';
import { Refusal } from '../protocol/errors';
import type { Usage } from '../protocol/usage';
import type { Environment } from '../workspace/paths/storage';
import { loadAdapter } from './adapters';
import { Call } from './calls/call';
import { Scheduler } from './calls/scheduler';
import { Model } from './capabilities/model';
import { probeVision } from './capabilities/vision-probe';
import { endpointOf, splitModel, whatIsMissing, type Endpoint } from './endpoint';
import { ModelError } from './errors';
import type { CallOptions, ModelFacts, ModelReply, Models, Sizing } from './models';
import { isOutside, outsideAgentOf, whyNoOutsideAgent } from './outside-agents';
import { isPresetId, PRESETS } from './presets';
import { loadPrices } from './pricing/prices';
import type { Adapter, ModelRequest, Provider } from './provider';
import type { Route } from './route';
import { familyOf } from './schemas/families';
import { withAcceptedSchemas } from './schemas/translate';
import type { ModelSettings, ProviderSettings } from './settings';
import { isTier, tierOf } from './tiers';

const STALL_SECONDS = 120;
/** The stall limit for the host's models, which send nothing until a tool call is complete. */
const HOST_STALL_SECONDS = 300;
const OUTAGE_SECONDS = 60;

export interface GatewayOptions {
  /** The settings are read at each use, so that a corrected address counts without a restart. */
  settings: () => ModelSettings;
  env: Environment;
  /** A key that the host keeps for a provider. It beats the environment's. */
  storedKey?: (provider: string) => string | undefined;
  /** Providers that only the host has, such as the editor's models. */
  providers?: Record<string, Provider>;
  /** The wait before a first retry, in place of the scheduler's own. */
  firstBackoffMs?: number;
}

export class Gateway implements Models {
  private readonly models = new Map<string, Model>();
  private readonly schedulers = new Map<string, Scheduler>();
  private readonly endpoints = new Map<string, { source: unknown[]; endpoint: Endpoint }>();
  private readonly adapters = new Map<string, { endpoint: Endpoint; loaded: Promise<Adapter> }>();

  constructor(private readonly options: GatewayOptions) {}

  check(model: string): void {
    const problem = this.problemWith(model);
    if (problem) throw new Refusal(problem);
  }

  resolve(wanted: string | undefined, inherited: string, runModel: string): { model: string; note?: string } {
    const name = wanted?.trim() ?? '';
    if (name === '' || name.toLowerCase() === 'inherit') return { model: inherited };
    const settings = this.options.settings();
    const { model: usual, fast_model: fast, strong_model: strong } = settings;
    const chosen = [runModel, usual, fast, strong].filter((one) => one !== undefined);
    const tier = tierOf(name);
    const ofTier = (tier && settings[tier]) ?? runModel;
    const asked = isTier(name)
      ? ofTier
      : (chosen.find((one) => one === name) ?? chosen.find((one) => splitModel(one)[1] === name) ?? name);
    const model = [asked, ofTier].find((one) => one === runModel || this.isUsable(one, chosen)) ?? runModel;
    return model === asked ? { model } : { model, note: `${asked} is not available, so this agent uses ${model}.` };
  }

  async learn(id: string, signal: AbortSignal): Promise<void> {
    if (isOutside(id)) return;
    const model = this.model(id);
    // What is wrong with the provider is for the request to report.
    await this.route(model.provider)
      .then((route) => model.learn(route, signal))
      .catch(() => undefined);
  }

  async learnVision(id: string): Promise<void> {
    if (isOutside(id)) return;
    await this.learn(id, new AbortController().signal);
    await this.model(id).learnVision(() => probeVision(this, id));
  }

  facts(model: string): ModelFacts {
    return isOutside(model) ? { maxOutputTokens: 0 } : this.model(model).facts();
  }

  whyImageIsOmitted(model: string, image: Image): string | undefined {
    return isOutside(model) ? undefined : this.model(model).whyImageIsOmitted(image);
  }

  mostUsage(model: string, inputTokens: number, sizing?: Sizing): Usage {
    return this.model(model).mostUsage(inputTokens, sizing);
  }

  call(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    const model = this.model(request.model);
    return new Call(request, options, model, this.scheduler(model.provider)).run(() => this.route(model.provider));
  }

  private problemWith(model: string): string | undefined {
    const [provider, name] = splitModel(model);
    if (!provider || !name)
      return `"${model}" is not a model. Write PROVIDER/NAME, such as anthropic/claude-sonnet-4-6.`;
    if (isOutside(model)) return outsideAgentOf(this.options.settings(), model) ? undefined : whyNoOutsideAgent(model);
    const own = this.hostProvider(provider);
    if (own) return own.has?.(name) === false ? `${model} is not available. Choose another model.` : undefined;
    if (isPresetId(provider) || this.settingsOf(provider)) return whatIsMissing(this.endpoint(provider));
    return `There is no provider "${provider}". Use one of ${Object.keys(PRESETS).join(', ')}, or give its address in providers.${provider}.base_url or --base-url.`;
  }

  /** Whether an agent may use a model. A local server that an agent file names counts only if the user chose it too. */
  private isUsable(model: string, chosen: string[]): boolean {
    if (this.problemWith(model) || this.models.get(model)?.isUnknown) return false;
    if (isOutside(model)) return true;
    const [provider] = splitModel(model);
    const isSetUp = this.hostProvider(provider) ?? this.settingsOf(provider) ?? this.endpoint(provider).key;
    return Boolean(isSetUp) || chosen.some((one) => splitModel(one)[0] === provider);
  }

  private async route(name: string): Promise<Route> {
    const { stall_seconds: stall, outage_seconds: outage = OUTAGE_SECONDS } = this.settingsOf(name) ?? {};
    const outageMs = outage * 1000;
    const own = this.hostProvider(name);
    if (own) {
      const provider = { complete: withAcceptedSchemas(own, familyOf) };
      return { provider, stallMs: (stall ?? HOST_STALL_SECONDS) * 1000, outageMs };
    }
    const endpoint = this.endpoint(name);
    let adapter = this.adapters.get(name);
    if (adapter?.endpoint !== endpoint) {
      const missing = whatIsMissing(endpoint);
      if (missing) throw new ModelError('auth', missing);
      const loaded = Promise.all([loadAdapter(endpoint), endpoint.preset.priceList && loadPrices()]).then(
        ([made]) => made,
      );
      this.adapters.set(name, (adapter = { endpoint, loaded }));
    }
    const stallMs = (stall ?? endpoint.preset.stallSeconds ?? STALL_SECONDS) * 1000;
    return { provider: await adapter.loaded, endpoint, stallMs, outageMs };
  }

  /** A provider's endpoint, cached for as long as its settings and stored key stay the same. */
  private endpoint(name: string): Endpoint {
    const [settings, stored] = [this.settingsOf(name), this.options.storedKey?.(name)];
    const known = this.endpoints.get(name);
    const source = [settings?.base_url, settings?.type, settings?.api_key_env, settings?.workspace_id, stored];
    if (known?.source.every((value, index) => value === source[index])) return known.endpoint;
    const endpoint = endpointOf(name, settings ?? {}, this.options.env, stored);
    this.endpoints.set(name, { source, endpoint });
    return endpoint;
  }

  private model(id: string): Model {
    let model = this.models.get(id);
    if (model) return model;
    const [provider, name] = splitModel(id);
    model = new Model(provider, name, {
      options: () => this.options.settings().models[id] ?? {},
      endpoint: () => this.endpoint(provider),
      hostProvider: this.hostProvider(provider),
    });
    this.models.set(id, model);
    return model;
  }

  private scheduler(name: string): Scheduler {
    let scheduler = this.schedulers.get(name);
    if (scheduler) return scheduler;
    scheduler = new Scheduler(() => {
      const own = this.settingsOf(name)?.concurrency ?? this.endpoint(name).preset.concurrency;
      return Math.min(this.options.settings().concurrency, own ?? Infinity);
    }, this.options.firstBackoffMs);
    this.schedulers.set(name, scheduler);
    return scheduler;
  }

  private settingsOf(name: string): ProviderSettings | undefined {
    return Object.entries(this.options.settings().providers).find(([key]) => key.toLowerCase() === name)?.[1];
  }

  private hostProvider(name: string): Provider | undefined {
    const { providers = {} } = this.options;
    return Object.hasOwn(providers, name) ? providers[name] : undefined;
  }
}
