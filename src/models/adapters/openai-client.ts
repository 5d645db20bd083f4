import OpenAI from 'openai';
import type { Endpoint } from '../endpoint';
import { isDirect } from '../network';
import { PRESETS } from '../presets';
import { fromResponse, type Incoming } from './event-stream';
import { asFailure } from './failures';
import { post, type Target } from './sockets';
import { CLIENT_OPTIONS } from './wire';

const headers = { 'content-type': 'application/json' };

export class OpenAiClient extends OpenAI {
  /** By path. The SDK is slow to work these out, and they are the same for every request. */
  private readonly targets = new Map<string, Target>();

  constructor({ name, preset, address = '', key }: Endpoint) {
    const isAzure = preset === PRESETS.azure;
    super({
      ...CLIENT_OPTIONS,
      baseURL: isAzure ? azureAddress(address) : address.replace(/\/(chat\/completions|responses)\/?$/, ''),
      apiKey: key ?? 'none',
      adminAPIKey: null,
      ...(name !== 'openai' && { organization: null, project: null }),
    });
    // The SDK has added OPENAI_CUSTOM_HEADERS, which are not for other providers.
    if (name !== 'openai') this._options.defaultHeaders = isAzure ? { 'api-key': key } : undefined;
  }

  async stream(path: string, body: object, signal: AbortSignal): Promise<Incoming> {
    if (!isDirect()) return fromResponse(await this.post(path, { body, headers, signal }).asResponse());
    const target = this.targets.get(path) ?? (await this.learnTarget(path));
    return post(target, body instanceof Uint8Array ? body : JSON.stringify(body), signal);
  }

  async listModels(signal: AbortSignal): Promise<string[]> {
    try {
      const { data } = await this.models.list({ signal });
      // Gemini lists `models/NAME`.
      return data.map(({ id }) => id.replace(/^models\/(?=gem)/, ''));
    } catch (error) {
      throw asFailure(error);
    }
  }

  private async learnTarget(path: string): Promise<Target> {
    const { url, req } = await this.buildRequest({ method: 'post', path, headers, body: {} });
    const target = { url, headers: Object.fromEntries(req.headers) };
    this.targets.set(path, target);
    return target;
  }

  /** Keeps the whole body. The SDK keeps only `error`, which Gemini's and Mistral's bodies do not have. */
  protected override makeStatusError(
    status: number,
    body: object | undefined,
    text: string | undefined,
    headers: Headers,
  ) {
    return super.makeStatusError(status, { error: body ?? text }, text, headers);
  }
}

/** The Azure portal shows a resource's bare endpoint, or a deployment's long one. */
function azureAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return /\/v1\/?$/.test(pathname) ? address : `${origin}${pathname.replace(/\/openai(\/.*)?$|\/$/, '')}/openai/v1`;
}
