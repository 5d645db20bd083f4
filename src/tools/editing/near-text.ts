import { distance } from 'fastest-levenshtein';
import { joinSections } from '../../protocol/text';
import { skeleton, spellOut } from '../differences';

const SAMPLES = 32;
const HITS_A_SAMPLE = 100;
const MOST_COMPARED = 2000;
const LONGEST_QUOTE = 3000;
/** How far a quotation goes on to the ends of its lines. */
const MARGIN = 200;
const EDGE = 30;
const TIP = 5;
const BLOCK = 4096;

/** What to tell a model whose text is not in a file: the nearest that is, and how it differs. */
export function nearestText(text: string, given: string, wholeLines = false): string {
  const wanted = given.replace(/^ *\d+[\t→]/gm, '');
  const blocks = Array.from({ length: Math.ceil(text.length / BLOCK) }, (_, index) =>
    skeleton(text.slice(index * BLOCK, (index + 1) * BLOCK)),
  );
  const [haystack, needle] = [blocks.join(''), skeleton(wanted)];
  const found = needle ? locate(haystack, needle) : undefined;
  if (found === undefined) return 'Read the file and copy the text exactly.';

  const [first, last] = [offsetOf(text, blocks, found.start), offsetOf(text, blocks, found.end - 1)];
  const [before, after] = [text.slice(Math.max(0, first - MARGIN), first), text.slice(last + 1, last + 1 + MARGIN)];
  const [lineStart, lineEnd] = [before.slice(before.lastIndexOf('\n') + 1), after.split('\n', 1)[0] ?? ''];
  const core = text.slice(first, last + 1);
  const quote = lineStart + core + lineEnd;
  // The match itself starts and ends in something visible, so the spacing around it is compared only if given.
  const lead = /^[^\S\n]/.test(wanted) ? lineStart.slice(lineStart.trimEnd().length) : '';
  const trail = /^[\p{M}\p{Cf}]*/u.exec(after)?.[0] ?? '';
  const space = /\s/.test(wanted.slice(-1)) ? (/^[^\S\n]*\n?/.exec(after.slice(trail.length))?.[0] ?? '') : '';
  const real = wholeLines ? quote : lead + core + trail + (wanted.endsWith('\n') ? space : space.replace('\n', ''));

  const line = text.slice(0, first).split('\n').length;
  const cut = quote.length > LONGEST_QUOTE ? '\n[Read the file for the rest.]' : '';
  const notes = [wanted !== given && 'Leave out the line numbers.', causeOf(real, wanted), spellOut(real, wanted)];
  const intro = joinSections([`The nearest text is at line ${line}.`, ...notes, 'Copy it exactly:'], ' ');
  return `${intro}\n${quote.slice(0, LONGEST_QUOTE).toWellFormed()}${cut}`;
}

/** Where the needle is or, failing that, where most pieces of it point to. */
function locate(haystack: string, needle: string): { start: number; end: number } | undefined {
  const exact = haystack.indexOf(needle);
  if (exact >= 0) return { start: exact, end: exact + needle.length };
  const size = Math.min(12, Math.max(3, Math.floor(needle.length / 3)));
  const votes = new Map<number, number>();
  for (let offset = 0; offset + size <= needle.length; offset += Math.ceil(needle.length / SAMPLES)) {
    const sample = needle.slice(offset, offset + size);
    let at = haystack.indexOf(sample);
    for (let hits = 0; at >= 0 && hits < HITS_A_SAMPLE; hits++, at = haystack.indexOf(sample, at + 1)) {
      const start = Math.max(0, at - offset);
      votes.set(start, (votes.get(start) ?? 0) + 1);
    }
  }
  const compared = needle.slice(0, MOST_COMPARED);
  const [best] = [...votes]
    .sort((a, b) => b[1] - a[1])
    .slice(0, 10)
    .map(([start]) => ({ start, typos: distance(compared, haystack.slice(start, start + compared.length)) }))
    .sort((a, b) => a.typos - b.typos);
  if (!best || best.typos > compared.length * 0.4) return undefined;
  // What was left out or added in between has shifted each end by itself.
  const edge = Math.min(EDGE, Math.ceil(needle.length / 2));
  const start = slide(haystack, needle.slice(0, edge), best.start, (text) => text.slice(0, TIP));
  const end = slide(haystack, needle.slice(-edge), best.start + needle.length - edge, (text) => text.slice(-TIP));
  return { start, end: Math.max(start, end) + edge };
}

/** The place near `around` at which the piece fits best. Its outer tip counts twice. */
function slide(haystack: string, piece: string, around: number, tipOf: (text: string) => string): number {
  const typos = (at: number) => {
    const there = haystack.slice(at, at + piece.length);
    return distance(piece, there) + distance(tipOf(piece), tipOf(there));
  };
  let best = around;
  for (let shift = 1; shift <= piece.length; shift++) {
    for (const at of [around - shift, around + shift]) if (at >= 0 && typos(at) < typos(best)) best = at;
  }
  return best;
}

/** The place in the text of a character of its skeleton, which is given block by block. */
function offsetOf(text: string, blocks: string[], index: number): number {
  let [offset, left] = [0, index];
  for (const { length } of blocks.slice(0, -1)) {
    if (length > left) break;
    [offset, left] = [offset + BLOCK, left - length];
  }
  for (; offset < text.length - 1; offset++) {
    left -= skeleton(text.charAt(offset)).length;
    if (left < 0) break;
  }
  return offset;
}

function causeOf(real: string, wanted: string): string | false {
  const sameAfter = (simplify: (text: string) => string) => simplify(real) === simplify(wanted);
  return (
    real !== wanted &&
    ((sameAfter((text) => text.replaceAll('\r', '\n')) && 'Its lines end in a lone carriage return.') ||
      (sameAfter((text) => text.replace(/\s+/g, '')) && 'Its tabs, spaces or line ends differ.') ||
      (sameAfter((text) => text.normalize()) && 'Its accented letters are composed differently.'))
  );
}
