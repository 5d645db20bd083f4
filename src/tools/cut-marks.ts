import { Refusal } from '../protocol/errors';
import { UNREADABLE } from '../workspace/files/file-text';
import type { Files } from './context';

const LINE_CUT = String.raw`\[line cut at \d+ (?:of \d+ )?characters[^\]\n]{0,100}\]`;

/** Each mark, and what comes before it where it stands for a cut and is not quoted. */
const KINDS = [
  // Read's and Grep's
  { mark: LINE_CUT, after: /[^\n]{1000} $/ },
  { mark: String.raw`\[line cut\. [^\]\n]{0,100}offset \d+[^\]\n]{0,100}\]`, after: /[^\n]{75} $/ },
  { mark: String.raw`\[Cut after line \d+ of \d+\.[^\]\n]{0,100}\]`, after: /(?:\n|^)\d+\t[^\n]*\n$|[^\n]{1000}\n$/ },
  // Those in a command's output, an MCP result and a file of instructions
  { mark: String.raw`\[\d+ bytes cut\. The whole output is in `, after: /^[^]{1000,}\n$/ },
  { mark: String.raw`\[\d+ more characters are cut\.\]`, after: /^[^]{1000,}\n$/ },
  { mark: String.raw`\[Cut at \d+ kB\. Read the file for the rest\.\]`, after: /^[^]{1000,}\n$/ },
];
const LOOK_BACK = 1100;
/** So many characters before a mark tell a copy of what was cut from a quotation of the mark. */
const COMPARED = 16;

/** How a read starts that could not show the file as it is. */
export const LOSSY_NOTE = '[This file may not show as it is';

export function lineCutMark(line: number, shown: number, length: number): string {
  return `[line cut at ${shown} of ${length} characters. Continue with offset ${line}, column ${shown + 1}.]`;
}

export function pageCutMark(last: number, count: number): string {
  return `[Cut after line ${last} of ${count}. Continue with offset ${last + 1}.]`;
}

export function matchCutMark(line: number, byte?: number): string {
  return `[line cut. Read it with offset ${line}, limit 1.${byte ? ` The match is at byte ${byte}.` : ''}]`;
}

/**
 * Refuses text that was copied from something that the model was not shown as it is: up to the mark of a cut, or with
 * U+FFFD for bytes. `old` is what the text replaces, which may have had these all along.
 */
export function refuseLossyCopy(text: string, old: string, files: Files): void {
  const mark = copiedMark(text, old, files);
  if (mark) {
    throw new Refusal(
      `Nothing was written: your text has ${mark}, which is not part of any file, and what was cut there would be ` +
        'lost. Read the rest, or change only a part with Edit.',
    );
  }
  if (!text.includes(UNREADABLE) || old.includes(UNREADABLE)) return;
  if (!files.textsShown().some((shown) => shown.startsWith(LOSSY_NOTE))) return;
  throw new Refusal(
    `Nothing was written: your text has ${UNREADABLE}, which stood for bytes that Read could not show, and they would ` +
      'be lost. Copy such a file with cp.',
  );
}

function copiedMark(text: string, old: string, files: Files): string | undefined {
  for (const kind of KINDS) {
    const added = marksIn(text, kind.mark).filter(({ mark }) => !old.includes(mark));
    if (added.length === 0) continue;
    const cuts = files
      .textsShown()
      .flatMap((shown) => marksIn(shown, kind.mark))
      .filter(({ before }) => kind.after.test(before))
      .map(({ before }) => bare(before).slice(-COMPARED))
      .filter(Boolean);
    // At the end of so long a line it is no quotation, wherever the model has it from.
    const endsLongLine = (before: string, endsLine: boolean) =>
      kind.mark === LINE_CUT && endsLine && kind.after.test(before);
    const copied = added.find(
      ({ before, endsLine }) => endsLongLine(before, endsLine) || cuts.some((cut) => bare(before).endsWith(cut)),
    );
    if (copied) return copied.mark;
  }
  return undefined;
}

function marksIn(text: string, pattern: string) {
  return [...text.matchAll(new RegExp(pattern, 'g'))].map(({ 0: mark, index }) => ({
    mark,
    before: text.slice(Math.max(0, index - LOOK_BACK), index),
    endsLine: /^[\r\n]?$/.test(text.charAt(index + mark.length)),
  }));
}

/** Strips a text of line numbers, and of what indenting it or quoting it for a shell would change. */
function bare(text: string): string {
  return text.replace(/^\d+\t|\\[nrt]|[\s\\'"]/gm, '');
}
