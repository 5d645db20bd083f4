import { diffArrays } from 'diff';

const MOST_DIFFERENCES = 1000;

/** Gives a whole new text the line endings of the old. Where those are mixed, a line that stays keeps its own. */
export function withEndingsOf(old: string, text: string): string {
  if (!old.includes('\r\n')) return text;
  if (!/(?<!\r)\n/.test(old)) return text.replace(/\r?\n/g, '\r\n');
  if (text.includes('\r\n')) return text;
  const endings = old.match(/\r?\n/g) ?? [];
  const lines = text.split('\n');
  const parts = diffArrays(old.split(/\r?\n/), lines, { maxEditLength: MOST_DIFFERENCES });
  const chosen: string[] = [];
  let next = 0;
  for (const { added, removed, value } of parts ?? []) {
    for (let count = 0; count < value.length; count++) {
      if (!removed) chosen.push((added ? endings[next - 1] : endings[next]) ?? chosen.at(-1) ?? endings[0] ?? '\n');
      if (!added) next++;
    }
  }
  return lines.map((line, index) => (index < lines.length - 1 ? line + (chosen[index] ?? endings[0]) : line)).join('');
}
