import { isScalar } from 'yaml';
import { isMap } from '../../protocol/is-map';
import { Unreadable } from './problem';
import { fold, nearMiss } from './spelling';
import { lineAt } from './text';
import { parseYaml, TooLarge, withPlainSpaces } from './yaml';

export interface Field {
  /** The key as written. */
  key: string;
  value: unknown;
  line: number;
  /** Why the value is not valid YAML. `value` is then the text as it stands. */
  error?: Unreadable;
}

export interface FrontMatter {
  /** Absent when the file has no header. */
  fields?: Field[];
  body: string;
  bodyLine: number;
}

const OPENING = /^\s*(?:<!--[^]*?-->\s*)?---+[^\S\n]*\n/;
const CLOSING = /^(?:---+|\.\.\.)[^\S\n]*$/m;

/** Splits a file into header and body. Only one of `keys` ends an unindented description of several lines. */
export function readFrontMatter(text: string, keys: readonly string[]): FrontMatter {
  const start = OPENING.exec(text)?.[0].length;
  if (start === undefined) return { body: text, bodyLine: 1 };
  const firstLine = lineAt(text, start);
  const closing = CLOSING.exec(text.slice(start));
  if (!closing) throw new Unreadable('The header has no closing --- line.', firstLine - 1);
  const header = withPlainSpaces(text.slice(start, start + closing.index));
  const end = start + closing.index + closing[0].length;
  const fields = asOneMap(header, firstLine) ?? keyByKey(header, firstLine, keys);
  return { fields, body: text.slice(end), bodyLine: lineAt(text, end) };
}

function asOneMap(header: string, firstLine: number): Field[] | undefined {
  try {
    const { value, document, lineOf } = parseYaml(header, firstLine);
    if (!isMap(value)) return undefined;
    return Object.entries(value).map(([key, content]) => {
      const node = document.get(key, true);
      // To YAML, "Fixes issue #12" ends in a comment.
      const cut =
        fold(key) === 'description' && isScalar(node) && node.type === 'PLAIN' && node.comment?.match(/^\S.*/);
      return { key, value: cut ? `${String(content)} #${cut[0]}` : content, line: lineOf(key) };
    });
  } catch (error) {
    if (error instanceof TooLarge) throw error;
    return undefined;
  }
}

/** Reads a header that is not valid YAML, as with a colon in its description, so that its other keys still count. */
function keyByKey(header: string, firstLine: number, keys: readonly string[]): Field[] {
  const chunks: { key: string; text: string; line: number }[] = [];
  const margin = /^ *(?=[^\s#])/m.exec(header)?.[0] ?? '';
  for (const [index, written] of header.split('\n').entries()) {
    const text = written.startsWith(margin) ? written.slice(margin.length) : written;
    const [, key, rest = ''] = /^["']?(\p{L}[\p{L}\p{N} _-]{0,40}?)["']? ?:(.*)/u.exec(text) ?? [];
    const current = chunks.at(-1);
    const inProse = current && fold(current.key) === 'description' && !(key && nearMiss(key, keys));
    if (key && !inProse) chunks.push({ key, text: rest, line: firstLine + index });
    else if (current) current.text += `\n${text}`;
    else if (!/^\s*(?:#|$)/.test(text)) throw new Unreadable('Expected `key: value` here.', firstLine + index);
  }
  return chunks.map(({ key, text, line }) => {
    if (text.trim() === '*') return { key, value: '*', line };
    try {
      const { value } = parseYaml(`value: ${text}`, line);
      if (isMap(value) && Object.keys(value).length === 1) return { key, value: value.value, line };
      throw new Unreadable('The lines below it are not indented.', line);
    } catch (error) {
      if (error instanceof TooLarge || !(error instanceof Unreadable)) throw error;
      return { key, value: text.trim().replace(/^[|>][+-]?\n\s*|^(["'])([^]*)\1$/g, '$2'), line, error };
    }
  });
}
