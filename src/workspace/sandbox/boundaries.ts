import path from 'node:path';

/** Each boundary costs a mount, and bubblewrap's start-up time grows faster than their number. */
const MOST_BOUNDARIES = 1000;

/** Closes a path and all below it, or opens it again, up to the next boundary. */
export interface Boundary {
  path: string;
  closed: boolean;
}

/** A path and each folder above it, innermost first. */
export function* upwardsFrom(place: string): Generator<string> {
  yield place;
  for (let inner = place; inner !== path.dirname(inner); inner = path.dirname(inner)) yield path.dirname(inner);
}

/** The value of the nearest entry at or above a path. */
export function nearest<Value>(entries: ReadonlyMap<string, Value>, place: string): Value | undefined {
  for (const folder of upwardsFrom(place)) if (entries.has(folder)) return entries.get(folder);
  return undefined;
}

/**
 * Maps each boundary's path to whether it is closed. Where there are too many to mount, their folders are closed
 * instead.
 */
export function limitBoundaries(boundaries: readonly Boundary[], most = MOST_BOUNDARIES): Map<string, boolean> {
  const closed = new Map(boundaries.map((boundary) => [boundary.path, boundary.closed]));
  for (;;) {
    const changes = [...closed].filter(([place, is]) => is !== (nearest(closed, path.dirname(place)) ?? false));
    const places = changes.map(([place]) => place);
    // The folders above a boundary are mounts too.
    let excess = new Set(places.flatMap((place) => [...upwardsFrom(place)])).size - most;
    if (excess <= 0) return new Map(changes);

    const counts = new Map<string, number>();
    for (const folder of places.map((place) => path.dirname(place))) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    const folded = new Map<string, boolean>();
    for (const [folder, count] of [...counts].sort((a, b) => b[1] - a[1] || b[0].length - a[0].length)) {
      if (excess > 0) folded.set(folder, true);
      excess -= count;
    }
    closed.clear();
    for (const [place, is] of changes) if (!nearest(folded, place)) closed.set(place, is);
    for (const folder of folded.keys()) closed.set(folder, true);
  }
}
