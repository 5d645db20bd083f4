import { authorsOf } from '../../protocol/changes/authors';
import type { ReviewComment } from '../../protocol/changes/review';
import { Refusal } from '../../protocol/errors';
import { agentOf, isActive, lineageOf, ROOT, type RunState } from '../../protocol/state';
import { clip } from '../../protocol/text';
import type { RecordedChange } from '../../protocol/work';
import { moveRange, overlap, textHunks } from '../../workspace/merge/line-hunks';
import type { RunContext } from '../core/context';
import { escapeTags, oneLine } from '../core/quoting';
import { shownPath } from '../core/receipt-files';
import { checkMayWake } from './claims';
import { loadCopy, rangeOf, spansOf } from './spans';

const MOST_QUOTED_LINES = 60;
const LONGEST_QUOTED_LINE = 400;

/** The messages that a review makes, by the agent that is to get each. */
export async function reviewMessages(run: RunContext, comments: ReviewComment[]): Promise<Map<string, string>> {
  if (comments.length === 0 || comments.some(({ text }) => !text.trim())) throw new Refusal('A comment is empty.');
  const messages = new Map<string, string>();
  for (const comment of comments) {
    const lines = await quote(run, comment);
    for (const agent of await recipientsOf(run, comment)) {
      const { path, first, last, side, text } = comment;
      const place = first === last ? `line ${first}` : `lines ${first}-${last}`;
      const file = oneLine(escapeTags(shownPath(run.state, { agent, path })));
      const heading = `${file}, ${place}${side === 'before' ? ', as it was before the changes' : ''}:`;
      const earlier = messages.get(agent) ?? 'I have reviewed the changes. Deal with these comments.';
      messages.set(agent, `${earlier}\n\n${heading}\n${lines}\n${text.trim()}`);
    }
  }
  return messages;
}

/**
 * Who gets a comment: the agents that wrote or removed its lines. For lines that none did, it is the last agent that
 * changed the file, or else the root.
 */
export async function recipientsOf(run: RunContext, comment: ReviewComment): Promise<string[]> {
  const { side, path } = comment;
  const shown = await loadCopy(run, comment.copy);
  const { start, end } = rangeOf(comment);
  const changes = [...run.state.history.changes].filter(([, one]) => one.path === path && !one.undone && !one.doubt);
  const length = Math.max(0, Math.min(end, shown?.length ?? 0) - start);
  const unexplained = new Set(Array.from({ length }, (_, offset) => start + offset));
  const authors = new Set<string>();
  for (const { change } of spansOf(run.state, changes).toReversed()) {
    if (unexplained.size === 0) break;
    const sides = { before: await loadCopy(run, change.before), after: await loadCopy(run, change.after) };
    const [drift, hunks] = [textHunks(shown, sides[side]), textHunks(sides.before, sides.after)];
    for (const line of unexplained) {
      const range = { start: line, end: line + 1 };
      if (drift.some((hunk) => overlap(hunk.before, range))) continue;
      const moved = moveRange(range, drift);
      if (!hunks.some((hunk) => overlap(hunk[side], moved))) continue;
      unexplained.delete(line);
      authors.add(answerableFor(run.state, change));
    }
  }
  const [, latest] = changes.at(-1) ?? [];
  if (authors.size === 0) authors.add(latest ? answerableFor(run.state, latest) : ROOT);
  return [...new Set([...authors].map((author) => nearestToWake(run, author)))];
}

/** The agent that made the change, or the nearest lead of all those that may have. */
function answerableFor(state: RunState, change: RecordedChange): string {
  const lineages = authorsOf(change).map((author) => lineageOf(state, author));
  return lineages[0]?.find((agent) => lineages.every((lineage) => lineage.includes(agent)))?.id ?? ROOT;
}

/** The agent itself, unless its files have gone to others since it ended. Its lead then knows who has them. */
export function nearestToWake(run: RunContext, id: string): string {
  const { parent, status } = agentOf(run.state, id);
  try {
    if (!isActive(status)) checkMayWake(run, id);
    return id;
  } catch (error) {
    if (!(error instanceof Refusal) || !parent) throw error;
    return nearestToWake(run, parent);
  }
}

/** An agent may have written the lines, so they must not pass for the user's words or the engine's. */
async function quote(run: RunContext, { copy, first, last }: ReviewComment): Promise<string> {
  const lines = new TextDecoder()
    .decode(await loadCopy(run, copy))
    .split(/\r?\n/)
    .slice(first - 1, last);
  const shown = lines.slice(0, MOST_QUOTED_LINES).map((line) => {
    const text = clip(line, LONGEST_QUOTED_LINE);
    return `> ${text.replace(/[\r\v\f\u0085\p{Zl}\p{Zp}]/gu, ' ')}`;
  });
  if (lines.length > shown.length) shown.push(`> … and ${lines.length - shown.length} more lines`);
  return escapeTags(shown.join('\n'));
}
