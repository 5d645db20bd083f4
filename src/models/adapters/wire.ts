import { createHash } from 'node:crypto';
import type { Image, ToolSpec } from '../../protocol/conversation';
import type { ProviderRequest } from '../provider';

/** For both SDKs. Retrying and timing out are the gateway's job. */
export const CLIENT_OPTIONS = {
  maxRetries: 0,
  logLevel: 'off',
  fetch: fetchWithoutRedirect,
} as const;

/** A redirect would carry the key to another host. With `redirect: 'error'`, a garbage collection disconnects the signal. */
async function fetchWithoutRedirect(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  // Looked up at each call: VS Code replaces the global `fetch` with one that follows its proxy settings.
  const response = await fetch(input, { ...init, redirect: 'manual' });
  if (response.status < 300 || response.status >= 400) return response;
  await response.body?.cancel();
  throw new Error('unexpected redirect');
}

/** Stands in for an empty message, which several providers refuse. */
export const NOTHING = '(nothing)';

const prefixKeys = new WeakMap<readonly ToolSpec[], { system: string; key: string }>();

/** The same for all agents of one definition, so that their requests reach the same cache. */
export function prefixKey({ system, tools }: ProviderRequest): string {
  const known = prefixKeys.get(tools);
  if (known?.system === system) return known.key;
  const key = `swarm-${digest(system + JSON.stringify(tools), 24)}`;
  prefixKeys.set(tools, { system, key });
  return key;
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
