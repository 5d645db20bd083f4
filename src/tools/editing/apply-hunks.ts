import { Refusal } from '../../protocol/errors';
import type { Hunk } from '../../protocol/tools/patch';
import { nearestText } from './near-text';

interface Placed {
  /** The index of its first line in the file. */
  start: number;
  lines: Hunk['lines'];
}

/** Applies a patch's hunks to a text. Lines that stay keep their bytes, and new ones get their neighbours' ending. */
export function applyHunks(text: string, hunks: Hunk[]): string {
  const unended = text !== '' && !text.endsWith('\n');
  const usual = /\r?\n/.exec(text)?.[0] ?? '\n';
  const rows = (unended ? text + usual : text).match(/[^\n]*\n/g) ?? [];
  const file = new Lines(rows.map((row) => row.replace(/\r?\n$/, '')));
  const pieces: string[] = [];
  let next = 0;
  for (const { start, lines } of placeAll(file, hunks)) {
    pieces.push(rows.slice(next, start).join(''));
    next = start;
    for (const { sign, text: added } of lines) {
      const ending = /\r?\n$/.exec((rows[next - 1] ?? rows[next] ?? usual).slice(-2))?.[0];
      if (sign === '+') pieces.push(`${added}${ending}`);
      else if (sign === ' ') pieces.push(rows[next++] ?? '');
      else next++;
    }
  }
  const result = pieces.join('') + rows.slice(next).join('');
  return unended ? result.replace(/\r?\n$/, '') : result;
}

/** A hunk goes to the first match after its anchor or the hunk before. With neither, only one match may fit. */
function placeAll(file: Lines, hunks: Hunk[]): Placed[] {
  const placed = placeFrom(file, hunks, 0);
  if (typeof placed === 'function') throw new Refusal(placed());
  const [first, start = 0] = [hunks[0], placed[0]?.start];
  if (!first || first.anchors[0] || first.atEnd || first.line === start + 1 || !oldLines(first.lines).length) {
    return placed;
  }
  const later = placeFrom(file, hunks, start + 1);
  const other = typeof later === 'function' ? undefined : later[0]?.start;
  if (other === undefined) return placed;
  throw new Refusal(
    `The first hunk fits at line ${start + 1} and at line ${other + 1}. Add context lines, or a line above it after @@.`,
  );
}

/** Places the hunks from line `first` on. If one does not fit, returns a function that builds the explanation. */
function placeFrom(file: Lines, hunks: Hunk[], first: number): Placed[] | (() => string) {
  const placed: Placed[] = [];
  let from = first;
  for (const [index, hunk] of hunks.entries()) {
    let below = from;
    for (const anchor of hunk.anchors) {
      const found = file.findAnchor(anchor, below);
      // Models repeat the anchor for each hunk in one function.
      if (found < 0 && hunks[index - 1]?.anchors.includes(anchor)) continue;
      if (found < 0) return () => `The line after @@ in hunk ${index + 1} ${file.whyNoAnchor(anchor)}`;
      [from, below] = [found, found + 1];
    }
    const one = place(file, hunk, from, below);
    if (!one) return () => `The text of hunk ${index + 1} ${file.whyNotFound(oldLines(hunk.lines), hunk.atEnd)}`;
    placed.push(one);
    from = one.start + oldLines(one.lines).length;
  }
  return placed;
}

function place(file: Lines, { lines, anchors, line, atEnd }: Hunk, from: number, below: number): Placed | undefined {
  const old = oldLines(lines);
  if (old.length === 0) {
    const given = anchors[0] ? below : line;
    return { start: atEnd || given === undefined ? file.count : Math.min(Math.max(from, given), file.count), lines };
  }
  const expected = atEnd ? file.count - old.length : (line ?? 0) - 1;
  const start =
    expected >= from && file.find(old, expected) === expected ? expected : atEnd ? -1 : file.find(old, from);
  if (start >= 0) return { start, lines };
  // Models take the final line break for an empty last line.
  const last = lines.at(-1);
  if (last?.sign !== ' ' || last.text !== '' || old.at(-2) === '') return undefined;
  return place(file, { lines: lines.slice(0, -1), anchors, atEnd: true }, from, below);
}

function oldLines(lines: Hunk['lines']): string[] {
  return lines.filter(({ sign }) => sign !== '+').map(({ text }) => text);
}

/** Finds runs of whole lines, whatever spaces they end in. */
class Lines {
  readonly count: number;
  private readonly joined: string;
  private readonly offsets = [0];

  constructor(private readonly texts: string[]) {
    this.count = texts.length;
    this.joined = Lines.join(texts);
    for (const text of texts) this.offsets.push((this.offsets.at(-1) ?? 0) + text.trimEnd().length + 1);
  }

  private static join(texts: string[]): string {
    return `\n${texts.map((text) => `${text.trimEnd()}\n`).join('')}`;
  }

  find(wanted: string[], from: number): number {
    const offset = this.joined.indexOf(Lines.join(wanted), this.offsets[from] ?? Infinity);
    return offset < 0 ? -1 : this.offsets.indexOf(offset, from);
  }

  /** An anchor is a line at any indentation, or a part of one: `class Cart` for `export class Cart {`. */
  findAnchor(anchor: string, from: number): number {
    const first = (fits: (text: string) => boolean) => {
      for (let index = from; index < this.count; index++) if (fits(this.texts[index] ?? '')) return index;
      return -1;
    };
    const whole = first((text) => text.trim() === anchor);
    const endsWord = (text: string) => !/^\w\w/.test(text.slice(text.indexOf(anchor) + anchor.length - 1));
    return whole < 0 ? first((text) => text.includes(anchor) && endsWord(text)) : whole;
  }

  whyNoAnchor(anchor: string): string {
    return this.whyNotFound([this.texts[this.findAnchor(anchor, 0)] ?? anchor]);
  }

  whyNotFound(wanted: string[], atEnd = false): string {
    const line = this.find(wanted, 0) + 1;
    if (line === 0) return `is not in the file. ${nearestText(this.texts.join('\n'), wanted.join('\n'), true)}`;
    const rule = atEnd ? 'not at the end of the file' : "above its @@ line or the hunk before. Keep the file's order";
    return `is at line ${line}, which is ${rule}.`;
  }
}
