import { grantedToolName } from '../../protocol/tools/tool-names';
import { booleanOf, fold, nearMiss } from '../parse/spelling';

// A typo in punctuation or indentation can turn `tools: Read` into part of a description, and still be valid YAML.

export interface Line {
  text: string;
  /** False where no restriction can be hiding, such as in a comment. */
  suspect: boolean;
}

/** Where a restriction seems to stand. `line` counts from 0. */
interface Stray {
  key: string;
  line: number;
}

/** Whether the text starts as a restriction's value does, and not as a sentence. */
function startsAsValue(text: string): boolean {
  const [, word = ''] = /^[^\p{L}\p{N}]*([\w-]+)["']?(?:[,:(\]}\n]| +- | *$)/u.exec(text) ?? [];
  const isSetting = /^(?:deny|plan|edit|search)$/i.test(word) || (booleanOf(word) !== undefined && !/\d/.test(word));
  return isSetting || grantedToolName(word) !== undefined || /^[^\p{L}\p{N}]*\[ *\]/u.test(text);
}

/** Finds a restricting key outside its place: exact and with its colon anywhere, or with one typo at a line's start. */
export function findStray(lines: readonly Line[], keys: readonly string[]): Stray | undefined {
  const exact = new RegExp(`(${keys.join('|')}) ?[:=]`, 'gi');
  for (const [line, { text, suspect }] of lines.entries()) {
    if (!suspect) continue;
    const onward = lines
      .slice(line, line + 5)
      .map((next) => next.text)
      .join('\n');
    for (const { 0: all, 1: key = '', index } of text.matchAll(exact)) {
      if (startsAsValue(onward.slice(index + all.length, index + 100))) return { key, line };
    }
    // The typo may have split the key in two.
    const start = onward.slice(0, 100);
    for (const { 0: word, index } of [...start.matchAll(/[\p{L}\p{N}_]+/gu)].slice(0, /\w/.test(text) ? 2 : 0)) {
      const written = fold(start.slice(0, index + word.length));
      const key = written === 'agent' ? undefined : nearMiss(written, keys);
      if (key && startsAsValue(start.slice(index + word.length))) return { key, line };
    }
  }
  return undefined;
}
