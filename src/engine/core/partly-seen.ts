import { diffLines } from 'diff';
import type { RunEvent } from '../../protocol/events';
import type { ShownPart, Span } from '../../protocol/tools/shown';

const MOST_DIFFERENCES = 1000;

/** The files of which an agent has been shown only a part, folded from the events. */
export class PartlySeen {
  private readonly files = new Map<string, { content: string; unseen: Span[] }>();

  apply(event: RunEvent): void {
    if (event.type === 'file.changed' && !(event.before && event.after)) this.files.delete(keyOf(event));
    if (event.type !== 'file.seen') return;
    const { content, part } = event;
    const known = this.files.get(keyOf(event));
    const before: Span[] = known?.content === content ? known.unseen : [[0, part?.length ?? 0]];
    const unseen = part ? part.spans.reduce(without, before) : [];
    if (unseen.length > 0) this.files.set(keyOf(event), { content, unseen });
    else this.files.delete(keyOf(event));
  }

  /** The spans of this content that the agent has not seen. All, if a crash came between its edit and `file.seen`. */
  unseen(agent: string, path: string, content: string | undefined): Span[] {
    const known = this.files.get(keyOf({ agent, path }));
    if (!known) return [];
    return known.content === content ? known.unseen : [[0, Infinity]];
  }
}

/** What an agent knows of a text after its own edit: what it had seen and is still there, and what it wrote. */
export function seenAfterEdit(unseen: Span[], before: string, after: string): ShownPart {
  const [old, now] = [asShown(before), asShown(after)];
  const moved = piecesOf(old, now).flatMap(({ from, to, start, end, isSame }) =>
    unseen
      .filter(([first, last]) => Math.max(first, from) < Math.min(last, to))
      .map(([first, last]): Span =>
        isSame ? [Math.max(first, from) - from + start, Math.min(last, to) - from + start] : [start, end],
      ),
  );
  return { spans: moved.reduce(without, [[0, now.length]]), length: now.length };
}

/** The old text's `from` to `to` has become the new one's `start` to `end`. */
interface Piece {
  from: number;
  to: number;
  start: number;
  end: number;
  isSame: boolean;
}

/**
 * Matches the old text to the new: by lines, then by the two ends of changed lines, since a line can be partly seen.
 */
function piecesOf(old: string, now: string): Piece[] {
  const pieces: Piece[] = [];
  let [from, start] = [0, 0];
  const add = (oldLength: number, newLength: number, isSame: boolean) =>
    pieces.push({ from, to: (from += oldLength), start, end: (start += newLength), isSame });
  const addChange = (removed: string, added: string) => {
    const most = Math.min(removed.length, added.length);
    let [head, tail] = [0, 0];
    while (head < most && removed[head] === added[head]) head++;
    while (head + tail < most && removed.at(-1 - tail) === added.at(-1 - tail)) tail++;
    add(head, head, true);
    add(removed.length - head - tail, added.length - head - tail, false);
    add(tail, tail, true);
  };
  let [removed, added] = ['', ''];
  for (const part of diffLines(old, now, { maxEditLength: MOST_DIFFERENCES }) ?? []) {
    if (part.removed) removed += part.value;
    else if (part.added) added += part.value;
    else {
      addChange(removed, added);
      add(part.value.length, part.value.length, true);
      [removed, added] = ['', ''];
    }
  }
  addChange(old.slice(from), now.slice(start));
  return pieces;
}

/** Normalizes a text to how spans count it: one character for each line ending, also after the last line. */
function asShown(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/(?<!\n)$/, '\n');
}

function keyOf({ agent, path }: { agent: string; path: string }): string {
  return `${agent} ${path}`;
}

function without(spans: Span[], [from, to]: Span): Span[] {
  return spans
    .flatMap(([start, end]): Span[] => [
      [start, Math.min(end, from)],
      [Math.max(start, to), end],
    ])
    .filter(([start, end]) => start < end);
}
