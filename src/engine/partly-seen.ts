import type { RunEvent } from '../protocol/events';
import type { Span } from '../protocol/shown';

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

  /** Where the first character is that the agent has not seen. An edit of its own moves them, so it starts anew. */
  firstUnseen(agent: string, path: string, content: string | undefined): number | undefined {
    const known = this.files.get(keyOf({ agent, path }));
    return known && (known.content === content ? known.unseen[0]?.[0] : 0);
  }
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
