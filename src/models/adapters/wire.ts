import { createHash } from 'node:crypto';
import type { Image, ToolSpec } from '../../protocol/conversation';
import type { ProviderRequest } from '../provider';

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

/** A `cache_control` value for Claude. Its cache lasts five minutes, or on request an hour. */
export function cacheMark(lastsAnHour = false) {
  return { type: 'ephemeral', ttl: lastsAnHour ? '1h' : undefined } as const;
}

/** A call id that this provider accepts. Another provider's id may not suit it, and always gets the same stand-in. */
export function callId(id: string, allowed = /^[\w-]{1,64}$/): string {
  return allowed.test(id) ? id : digest(id, 9);
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

export function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
