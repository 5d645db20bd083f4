import { useEffect, useEffectEvent } from 'react';
import { request } from './host';
import { logView, type LogView } from './view';

/** More than the rows of the tallest tree. */
const MOST_KEPT = 150;
/** A pointer that crosses the tree, or a key that is held, rests on no row for this long. */
const REST_MS = 60;

/** The last that was seen of some logs, oldest first. One is drawn until the extension, which may be busy, sends its own. */
let previews = new Map<string, LogView>();
let timer: number | undefined;

export const previewOf = (agent: string) => previews.get(agent);

export function keepPreview(log: LogView, into = previews): void {
  into.delete(log.agent);
  into.set(log.agent, { ...log, streamed: '' });
  for (const agent of [...into.keys()].slice(0, -MOST_KEPT)) into.delete(agent);
}

/** Every run has the same ids, so a page that is still on its way must not reach the next run's previews. */
export function forgetPreviews(): void {
  clearTimeout(timer);
  previews = new Map();
}

/** Fetches the end of the logs that the user is likely to open next, even those that are held, which may be old. */
export function prefetch(agents: string[]): void {
  clearTimeout(timer);
  timer = setTimeout(() => void fetchPreviews(agents), REST_MS);
}

/** Fetches the end of the logs that are one click or key away, so that each has something to show at once. */
export function usePreviews(agents: string[]): void {
  const fetchMissing = useEffectEvent(() => void fetchPreviews(agents.filter((agent) => !previews.has(agent))));
  const inReach = agents.join();
  useEffect(() => {
    const resting = setTimeout(fetchMissing, REST_MS);
    return () => clearTimeout(resting);
  }, [inReach]);
}

async function fetchPreviews(agents: string[], into = previews): Promise<void> {
  if (agents.length === 0) return;
  for (const page of await request('previews', { agents }).catch(() => [])) keepPreview(logView(page), into);
}
