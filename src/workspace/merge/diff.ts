import { structuredPatch } from 'diff';
import { changedRegions, countLines, weightOf, widened } from './regions';

const MOST_DIFFERENCES = 1000;
const CONTEXT = 3;
/** How much text one diff splits into lines, by `weightOf`. */
const MOST_WEIGHT = 16 * 2 ** 20;
const NOTHING = Buffer.alloc(0);

export interface LineDiff {
  /** The hunks of a unified diff. */
  diff: string;
  added: number;
  removed: number;
}

export function lineDiff(before: Buffer = NOTHING, after: Buffer = NOTHING): LineDiff {
  if (before.includes(0) || after.includes(0)) return { diff: '\\ Binary file', added: 0, removed: 0 };
  return weightOf(before, after) > MOST_WEIGHT ? largeDiff(before, after) : textDiff(before, after);
}

/** Compares only the parts that differ, and counts the lines of those that are too large to show. */
function largeDiff(before: Buffer, after: Buffer): LineDiff {
  const regions = changedRegions(before, after);
  const parts: LineDiff[] = [];
  let [position, oldLine, shift, room] = [0, 0, 0, MOST_WEIGHT];
  for (const [index, { old, now }] of regions.entries()) {
    const bounds = { start: regions[index - 1]?.old.end ?? 0, end: regions[index + 1]?.old.start ?? before.length };
    const { start, end } = widened(before, old, CONTEXT, bounds);
    const from = before.subarray(start, end);
    const to = after.subarray(now.start - (old.start - start), now.end + (end - old.end));
    oldLine += countLines(before.subarray(position, start));
    position = start;

    const weight = weightOf(from, to);
    if (weight <= room) {
      room -= weight;
      parts.push(textDiff(from, to, oldLine, oldLine + shift));
    } else {
      const removed = countLines(before.subarray(old.start, old.end));
      const added = countLines(after.subarray(now.start, now.end));
      parts.push({ diff: `\\ Too large to show, from line ${oldLine + 1}: +${added} -${removed}`, added, removed });
    }
    shift += countLines(to) - countLines(from);
  }
  const total = (count: 'added' | 'removed') => parts.reduce((sum, part) => sum + part[count], 0);
  return { diff: parts.map((part) => part.diff).join('\n'), added: total('added'), removed: total('removed') };
}

/** The offsets are the numbers of lines that come before these texts in their files. */
function textDiff(before: Buffer, after: Buffer, oldOffset = 0, newOffset = 0): LineDiff {
  const [old, now] = [before.toString(), after.toString()];
  // Diffing is quadratic in the differences, so past a bound the change is shown as a whole replacement.
  const options = { context: CONTEXT, maxEditLength: MOST_DIFFERENCES };
  const patch = old && now ? structuredPatch('', '', old, now, '', '', options) : undefined;
  const hunks = patch?.hunks ?? [replacement(linesOf(old), linesOf(now))];
  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart + oldOffset},${hunk.oldLines} +${hunk.newStart + newOffset},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return { diff: lines.join('\n'), added: count('+'), removed: count('-') };
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function replacement(old: string[], now: string[]) {
  const lines = [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)];
  return {
    oldStart: Math.sign(old.length),
    oldLines: old.length,
    newStart: Math.sign(now.length),
    newLines: now.length,
    lines,
  };
}
