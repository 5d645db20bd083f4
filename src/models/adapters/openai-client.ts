import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import type { Endpoint } from '../endpoint';
import { PRESETS } from '../presets';
import { HttpClient } from './http';

const ModelList = z.object({ data: z.array(z.object({ id: z.string() })) }).catch({ data: [] });

/** The address and headers of a server with OpenAI's API. */
export class OpenAiClient {
  readonly baseUrl: string;
  readonly http: HttpClient;

  constructor({ preset, address = '', key, headers }: Endpoint) {
    const isAzure = preset === PRESETS.azure;
    const baseUrl = isAzure ? azureAddress(address) : address.replace(/\/(chat\/completions|responses)\/?$/, '');
    this.baseUrl = baseUrl.replace(/\/$/, '');
    this.http = new HttpClient({
      authorization: `Bearer ${key ?? 'none'}`,
      ...(isAzure && key && { 'api-key': key }),
      ...headers,
    });
  }

  stream(path: string, body: object, signal: AbortSignal): Promise<IncomingMessage> {
    return this.http.post(this.baseUrl + path, body, signal);
  }

  async listModels(signal: AbortSignal): Promise<string[]> {
    const { data } = ModelList.parse(await this.http.getJson(`${this.baseUrl}/models`, signal));
    // Gemini lists `models/NAME`.
    return data.map(({ id }) => id.replace(/^models\/(?=gem)/, ''));
  }
}

/** The Azure portal shows a resource's bare endpoint, or a deployment's long one. */
function azureAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return /\/v1\/?$/.test(pathname) ? address : `${origin}${pathname.replace(/\/openai(\/.*)?$|\/$/, '')}/openai/v1`;
}
