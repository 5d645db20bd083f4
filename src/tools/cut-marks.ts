import { Refusal } from '../protocol/errors';

/** Those of Read and Grep, then those in a command's output, an MCP result and a file of instructions. */
const MARKS = new RegExp(
  [
    /\[line cut at \d+ (?:of \d+ )?characters[^\]\n]{0,100}\]/,
    /\[(?:line cut|Cut after line \d+ of \d+)\. [^\]\n]{0,100}offset \d+[^\]\n]{0,100}\]/,
    /\[\d+ bytes cut\. The whole output is in /,
    /\[\d+ more characters are cut\.\]/,
    /\[Cut at \d+ kB\. Read the file for the rest\.\]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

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
