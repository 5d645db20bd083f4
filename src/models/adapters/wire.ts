import { createHash } from 'node:crypto';
import type { Image, ToolSpec } from '../../protocol/conversation';
import type { ProviderRequest } from '../provider';

/** For both SDKs. Retrying and timing out are the gateway's job. */
export const CLIENT_OPTIONS = {
  maxRetries: 0,
  logLevel: 'off',
  fetch: fetchWithoutRedirect,
} as const;

/** In bytes. An error's body is read whole, and so is a list of models. */
export const LONGEST_ERROR = 100_000;
const LONGEST_LIST = 32_000_000;

/** The start of a body. The rest is hung up on. */
export async function startOf(body: AsyncIterable<Uint8Array>, longest: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((size += chunk.length) >= longest) break;
  }
  return Buffer.concat(chunks).toString('utf8', 0, longest);
}

/** A redirect would carry the key to another host. With `redirect: 'error'`, a garbage collection disconnects the signal. */
async function fetchWithoutRedirect(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  // Looked up at each call: VS Code replaces the global `fetch` with one that follows its proxy settings.
  const response = await fetch(input, { ...init, redirect: 'manual' });
  const { status, headers, body, ok } = response;
  if (status >= 300 && status < 400) {
    await body?.cancel();
    throw new Error('unexpected redirect');
  }
  if (!body || (ok && init?.method !== 'GET')) return response;
  return new Response(await startOf(body, ok ? LONGEST_LIST : LONGEST_ERROR), { status, headers });
}

/** Stands in for an empty message, which several providers refuse. */
export const NOTHING = '(nothing)';

const prefixKeys = new WeakMap<readonly ToolSpec[], { system: string; key: string }>();

/**
 * Routes a request to its cache. One key for a whole swarm would overflow its machine, and each agent's long history
 * would then miss, so each agent has its own.
 */
export function cacheKey({ system, tools, conversation }: ProviderRequest): string {
  if (conversation) return `swarm-${digest(conversation, 24)}`;
  const known = prefixKeys.get(tools);
  if (known?.system === system) return known.key;
  const key = `swarm-${digest(system + JSON.stringify(tools), 24)}`;
  prefixKeys.set(tools, { system, key });
  return key;
}

/** For Claude's cache, which otherwise lasts five minutes. */
export function cacheMark(lastsAnHour = false) {
  return { type: 'ephemeral', ttl: lastsAnHour ? '1h' : undefined } as const;
}

/** An id made by another provider may not suit this one. The same id always gets the same stand-in. */
export function callId(id: string, allowed = /^[\w-]{1,64}$/): string {
  return allowed.test(id) ? id : digest(id, 9);
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

export function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
