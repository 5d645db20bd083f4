import OpenAI from 'openai';
import type { Endpoint } from '../endpoint';
import { isDirect } from '../network';
import { PRESETS } from '../presets';
import { fromResponse, type Incoming } from './event-stream';
import { asFailure } from './failures';
import { post } from './sockets';
import { CLIENT_OPTIONS } from './wire';

export class OpenAiClient extends OpenAI {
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
    const request = { body, headers: { 'content-type': 'application/json' }, signal };
    if (!isDirect()) return fromResponse(await this.post(path, request).asResponse());
    const { url, req } = await this.buildRequest({ ...request, method: 'post', path });
    return post(url, req.headers, req.body as string | Uint8Array, signal);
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
