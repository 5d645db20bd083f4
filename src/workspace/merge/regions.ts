import { createHash } from 'node:crypto';
import { diffArrays } from 'diff';

const NEWLINE = 10;
/** What a line costs in memory as a string in a list, beyond its characters. */
const LINE_OVERHEAD = 64;
const SMALLEST_BLOCK = 1024;
const LARGEST_BLOCK = 256 * 1024;
const LINES_A_BLOCK = 64;
const MOST_DIFFERENCES = 2000;

/** Whole lines, as byte offsets. */
export interface Span {
  start: number;
  end: number;
}

export interface Region {
  old: Span;
  now: Span;
}

export function countLines(bytes: Buffer): number {
  let count = bytes.length > 0 && bytes.at(-1) !== NEWLINE ? 1 : 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) count++;
  return count;
}

/** Roughly the heap that it takes to split these texts into lines. */
export function weightOf(...texts: Buffer[]): number {
  return texts.reduce((sum, bytes) => sum + bytes.length + LINE_OVERHEAD * countLines(bytes), 0);
}

/** Where two texts differ, found without making a string of either. A region may hold equal lines too. */
export function changedRegions(old: Buffer, now: Buffer): Region[] {
  const [before, after] = [blocksOf(old), blocksOf(now)];
  const parts = diffArrays(before.digests, after.digests, { maxEditLength: MOST_DIFFERENCES });
  const regions: Region[] = parts ? [] : [{ old: { start: 0, end: old.length }, now: { start: 0, end: now.length } }];
  let [oldBlock, nowBlock] = [0, 0];
  const position = () => [before.offsets[oldBlock] ?? old.length, after.offsets[nowBlock] ?? now.length] as const;
  for (const { added, removed, value } of parts ?? []) {
    const [oldStart, nowStart] = position();
    if (!added) oldBlock += value.length;
    if (!removed) nowBlock += value.length;
    if (!added && !removed) continue;
    const [oldEnd, nowEnd] = position();
    const last = regions.at(-1);
    if (last?.old.end === oldStart) [last.old.end, last.now.end] = [oldEnd, nowEnd];
    else regions.push({ old: { start: oldStart, end: oldEnd }, now: { start: nowStart, end: nowEnd } });
  }
  return regions.map((region) => trimmed(old, now, region)).filter((one) => !isEmpty(one.old) || !isEmpty(one.now));
}

/** The span with up to `lines` more lines on each side, as far as `bounds` allow. */
export function widened(bytes: Buffer, { start, end }: Span, lines: number, bounds: Span): Span {
  for (let step = 0; step < lines; step++) {
    start = start < 2 ? 0 : bytes.lastIndexOf(NEWLINE, start - 2) + 1;
    end = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
  }
  return { start: Math.max(start, bounds.start), end: Math.min(end, bounds.end) };
}

const isEmpty = ({ start, end }: Span) => start === end;

/** Splits text into content-defined blocks of lines, so that an insertion shifts no later block. */
function blocksOf(bytes: Buffer): { offsets: number[]; digests: string[] } {
  const [offsets, digests]: [number[], string[]] = [[], []];
  let [start, hash] = [0, 0];
  for (let end = 1; end <= bytes.length; end++) {
    const byte = bytes[end - 1] ?? 0;
    hash = Math.imul(hash ^ byte, 0x9e3779b1);
    if (byte !== NEWLINE && end < bytes.length) continue;
    const isPicked = end - start >= SMALLEST_BLOCK && (hash >>> 20) % LINES_A_BLOCK === 0;
    hash = 0;
    if (!isPicked && end - start < LARGEST_BLOCK && end < bytes.length) continue;
    offsets.push(start);
    digests.push(createHash('sha256').update(bytes.subarray(start, end)).digest('base64'));
    start = end;
  }
  return { offsets, digests };
}

/** The region without the lines that both sides share at its start and its end. */
function trimmed(oldBytes: Buffer, nowBytes: Buffer, { old, now }: Region): Region {
  const [a, b] = [oldBytes.subarray(old.start, old.end), nowBytes.subarray(now.start, now.end)];
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  for (let at = 0; at < shorter && a[at] === b[at]; at++) if (a[at] === NEWLINE) head = at + 1;
  const startsLine = (bytes: Buffer, at: number) => at === head || bytes[at - 1] === NEWLINE;
  for (let size = 1; size <= shorter - head && a[a.length - size] === b[b.length - size]; size++) {
    if (startsLine(a, a.length - size) && startsLine(b, b.length - size)) tail = size;
  }
  const cut = ({ start, end }: Span) => ({ start: start + head, end: end - tail });
  return { old: cut(old), now: cut(now) };
}
