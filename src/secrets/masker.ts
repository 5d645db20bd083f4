import { looksRandom } from '../workspace/files/secret-names';
import { literal, type Secret } from './values';

export const MASK = /\[secret:[\w.-]{1,80}(?::encoded|:part)?\]/g;
/** The note that follows a result with masks. */
export const NOTE = '[Values from secret files are masked above. Files and programs have the real ones.]';

/** Output gets cut and wrapped, so this much of a random value is masked on its own. */
const SHORTEST_PART = 16;
const ANCHOR_LENGTH = 4;
/** The distance between anchors, short enough for every masked part to hold one. */
const ANCHOR_STEP = 8;
const FILTER_BITS = 16;
/** Where Swarm itself cuts a text, a shorter start or end of any value is masked too. */
const CUT_FOLLOWS = /[ \n](?:\[line cut|\[\d+ bytes cut|\[Cut at|\\ Cut here)/y;
const CUT_PRECEDES = /(?<=\.log\]\n|^\d+\t(?=\S{6}))/y;

export interface Found {
  secret: Secret;
  mask: string;
  /** What the mask would replace. */
  text: string;
}

/** A place in one spelling of a secret. */
interface Anchor {
  secret: Secret;
  spelling: string;
  offset: number;
}

/** Finds secrets in text, in one pass however many there are. */
export class Masker {
  private readonly anchors = new Map<number, Anchor[]>();
  /** A hash filter that rules out nearly every position in a text, much faster than a look-up in `anchors`. */
  private readonly filter = new Uint8Array(2 ** FILTER_BITS);
  private readonly common: { secret: Secret; pattern: RegExp }[] = [];
  private readonly masks = new Set<string>();

  get isEmpty(): boolean {
    return this.masks.size === 0;
  }

  add(secret: Secret): void {
    for (const kind of ['', ':encoded', ':part']) this.masks.add(maskOf(secret, kind));
    if (secret.after) {
      const value = literal(secret.value);
      this.common.push({ secret, pattern: new RegExp(`${value}(?<=${secret.after}${value})(?![\\w-])`, 'g') });
    }
    this.addAnchors(secret, secret.after ? inBase64(`${secret.name}=${secret.value}`) : spellingsOf(secret.value));
  }

  /** Masks a secret that has been added wherever it stands, whatever its `after` says. */
  widen(secret: Secret): void {
    this.addAnchors(secret, spellingsOf(secret.value));
  }

  private addAnchors(secret: Secret, spellings: Iterable<string>): void {
    for (const spelling of spellings) {
      const last = spelling.length - ANCHOR_LENGTH;
      if (last < 0) continue;
      const steps = Array.from({ length: Math.ceil(last / ANCHOR_STEP) }, (_, step) => step * ANCHOR_STEP);
      const used = new Set<number>();
      for (const offset of [...steps, last]) {
        let key = 0;
        for (let index = 0; index < ANCHOR_LENGTH; index++) key = shiftIn(key, spelling.charCodeAt(offset + index));
        if (used.has(key)) continue;
        used.add(key);
        const anchors = this.anchors.get(key) ?? [];
        anchors.push({ secret, spelling, offset });
        this.anchors.set(key, anchors);
        this.filter[hashOf(key)] = 1;
      }
    }
  }

  knows(mask: string): boolean {
    return this.masks.has(mask);
  }

  /** Puts what `put` returns in the place of each secret. Masks that are there already stay as they are. */
  replace(text: string, put: (found: Found) => string): string {
    if (this.isEmpty) return text;
    let result = this.betweenMasks(text, (part) => this.replaceAnywhere(part, put));
    for (const { secret, pattern } of this.common) {
      if (!result.includes(secret.value)) continue;
      const replacement = (value: string) => put({ secret, mask: maskOf(secret), text: value });
      result = this.betweenMasks(result, (part) => part.replace(pattern, replacement));
    }
    return result;
  }

  find(text: string): Found[] {
    const all: Found[] = [];
    this.replace(text, (found) => (all.push(found), found.mask));
    return all;
  }

  private betweenMasks(text: string, change: (part: string) => string): string {
    if (!text.includes('[secret:')) return change(text);
    let result = '';
    let done = 0;
    for (const { 0: mask, index } of text.matchAll(MASK)) {
      if (!this.knows(mask)) continue;
      result += change(text.slice(done, index)) + mask;
      done = index + mask.length;
    }
    return result + change(text.slice(done));
  }

  private replaceAnywhere(text: string, put: (found: Found) => string): string {
    let result = '';
    let done = 0;
    let key = 0;
    for (let index = 0; index < text.length; index++) {
      key = shiftIn(key, text.charCodeAt(index));
      if (this.filter[hashOf(key)] === 0) continue;
      const anchors = this.anchors.get(key);
      const at = index + 1 - ANCHOR_LENGTH;
      if (!anchors || at < done) continue;
      let best: (Found & { start: number }) | undefined;
      for (const anchor of anchors) {
        const found = matchAround(anchor, text, at, done);
        if (found && found.text.length > (best?.text.length ?? 0)) best = found;
      }
      if (!best) continue;
      result += text.slice(done, best.start) + put(best);
      done = best.start + best.text.length;
    }
    return result + text.slice(done);
  }
}

/** The last four characters, as a small integer. */
function shiftIn(key: number, code: number): number {
  return ((key << 7) | (code & 0x7f)) & 0xfffffff;
}

function hashOf(key: number): number {
  return Math.imul(key, 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function matchAround({ secret, spelling, offset }: Anchor, text: string, at: number, earliest: number) {
  const shift = offset - at;
  let [start, end] = [at, at];
  while (end < text.length && text[end] === spelling[end + shift]) end++;
  while (start > earliest && text[start - 1] === spelling[start - 1 + shift]) start--;
  const found = text.slice(start, end);
  if (found.length < spelling.length) {
    const isCut =
      (spelling.startsWith(found) && matchesAt(CUT_FOLLOWS, text, end)) ||
      (spelling.endsWith(found) && matchesAt(CUT_PRECEDES, text, start));
    const isTelling = isCut || (found.length >= SHORTEST_PART && looksRandom(found));
    return isTelling ? { secret, mask: maskOf(secret, ':part'), text: found, start } : undefined;
  }
  const isInsideWord = /^[a-z]{1,7}$/i.test(found) && /[a-z]/i.test((text[start - 1] ?? '') + (text[end] ?? ''));
  if (isInsideWord) return undefined;
  return { secret, mask: maskOf(secret, found === secret.value ? '' : ':encoded'), text: found, start };
}

function matchesAt(sticky: RegExp, text: string, index: number): boolean {
  sticky.lastIndex = index;
  return sticky.test(text);
}

function maskOf({ name }: Secret, kind = ''): string {
  return `[secret:${name.replace(/[^\w.-]/g, '_').slice(-80)}${kind}]`;
}

/** A value's spellings: as it is, in JSON, in a URL, in base64, and as it shows when read in the wrong encoding. */
function spellingsOf(value: string): Set<string> {
  const escaped = [JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
  const latin1 = Buffer.from(value, 'latin1');
  const misread = [
    Buffer.from(value).toString('latin1'),
    latin1.toString('latin1') === value ? latin1.toString() : value,
  ];
  return new Set([value, ...escaped, ...inBase64(value), ...misread, value.split('').join('\0')]);
}

/** A text's three base64 forms, one for each offset in a group of three bytes, less the ends that neighbours affect. */
function inBase64(text: string): string[] {
  const bytes = Buffer.from(text);
  return [0, 1, 2].map((lead) =>
    Buffer.concat([Buffer.alloc(lead), bytes])
      .toString('base64')
      .slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3)),
  );
}
