import { structuredPatch } from 'diff';

const MOST_DIFFERENCES = 1000;

export interface LineDiff {
  /** The hunks of a unified diff. */
  diff: string;
  added: number;
  removed: number;
}

export function lineDiff(before: Buffer | undefined, after: Buffer | undefined): LineDiff {
  if (before?.includes(0) || after?.includes(0)) return { diff: '\\ Binary file', added: 0, removed: 0 };
  const [old, now] = [before?.toString() ?? '', after?.toString() ?? ''];
  // Diffing is quadratic in the differences, so past a bound the change is shown as a whole replacement.
  const patch =
    old && now ? structuredPatch('', '', old, now, '', '', { context: 3, maxEditLength: MOST_DIFFERENCES }) : undefined;
  const hunks = patch?.hunks ?? [replacement(linesOf(old), linesOf(now))];
  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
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
