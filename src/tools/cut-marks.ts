import { Refusal } from '../protocol/errors';

const MARKS = /\[(?:line cut(?: at \d+ of \d+ characters)?|Cut after line \d+ of \d+)\. [^\]\n]*offset \d+[^\]\n]*\]/g;

export function lineCutMark(line: number, shown: number, length: number): string {
  return `[line cut at ${shown} of ${length} characters. Continue with offset ${line}, column ${shown + 1}.]`;
}

export function pageCutMark(last: number, count: number): string {
  return `[Cut after line ${last} of ${count}. Continue with offset ${last + 1}.]`;
}

export function matchCutMark(line: number, byte?: number): string {
  return `[line cut. Read it with offset ${line}, limit 1.${byte ? ` The match is at byte ${byte}.` : ''}]`;
}

/** Text that was copied with one of these marks lacks what the mark stands for. */
export function refuseCutMarks(before: Buffer | undefined, after: Buffer | undefined): void {
  const mark = after
    ?.toString('latin1')
    .match(MARKS)
    ?.find((one) => !before?.includes(one));
  if (!mark) return;
  throw new Refusal(
    `Nothing was written: your text has ${mark}, which is not part of any file, and what was cut there would be lost. ` +
      'Read the rest, or change only a part with Edit.',
  );
}
