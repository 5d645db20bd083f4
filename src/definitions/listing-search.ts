import { summary } from './listing';
import { handleOf } from './parse/spelling';

interface Described {
  name: string;
  description: string;
}

const DESCRIPTION_LENGTHS = [1000, 500, 250, 120];

/** A list for a model, within so many bytes. Descriptions are shortened first, and then the last entries left out. */
export function fitListing(entries: readonly Described[], mostBytes: number, howToFindMore: string): string {
  let lines: string[] = [];
  for (const length of DESCRIPTION_LENGTHS) {
    lines = [];
    let bytes = 0;
    for (const { name, description } of entries) {
      const line = `- ${name}: ${summary(description, length)}`;
      bytes += Buffer.byteLength(line) + 1;
      if (bytes > mostBytes) break;
      lines.push(line);
    }
    if (lines.length === entries.length) return lines.join('\n');
  }
  return [...lines, `${entries.length - lines.length} more are not shown. ${howToFindMore}`].join('\n');
}

/**
 * The entries that hold any word of the query, best first. A rare word counts for more, and one in the name for most.
 */
export function rankByWords<Entry extends Described>(query: string, entries: readonly Entry[]): Entry[] {
  const scored = entries.map((entry) => ({
    entry,
    name: `-${handleOf(entry.name)}-`,
    text: `-${handleOf(`${entry.name} ${entry.description}`)}-`,
    score: handleOf(entry.name) === handleOf(query) ? 100 : 0,
  }));
  for (const word of new Set(handleOf(query).split('-'))) {
    // Without its ending, "reviews" finds "reviewer".
    const stem = word.replace(/(?<=.{4})(?:ing|ers?|e?s)$/, '');
    const start = /^[a-z\d]/.test(stem) ? `-${stem}` : stem;
    const holders = scored.filter(({ text }) => text.includes(start));
    const rarity = Math.log(1 + entries.length / holders.length);
    for (const holder of holders) holder.score += rarity * (holder.name.includes(start) ? 3 : 1);
  }
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ entry }) => entry);
}
