import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { z } from 'zod';
import { Refusal } from '../protocol/errors';
import type { ToolResult } from '../protocol/events';
import { displayPath } from '../workspace/paths';
import { defineTool } from './tool';

const MOST_LINES = 2000;
const MOST_CHARACTERS = 50_000;
const LONGEST_LINE = 2000;
const LARGEST_IMAGE = 3_750_000;
/** Known by their first bytes, in hexadecimal: a provider refuses the whole conversation over a wrong media type. */
const IMAGE_TYPES = Object.entries({
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
});
const NOT_UTF8 = '[This file is not UTF-8, so some characters show as \uFFFD. Edit only around them.]\n';

export const read = defineTool({
  name: 'Read',
  description: 'Read a text file, with line numbers, or an image. Up to 2000 lines at a time.',
  schema: z.object({
    file_path: z.string().min(1),
    offset: z.int().nonnegative().optional().describe('First line, from 1'),
    limit: z.int().positive().optional().describe('Number of lines'),
  }),
  prepare({ file_path, offset, limit }, { resolve, workspace, files }) {
    const file = resolve(file_path);
    const shown = displayPath(workspace, file);
    return {
      label: `reading ${path.basename(file)}`,
      accesses: [{ kind: 'read', path: file }],
      preview: () => ({ verb: 'read', target: shown }),
      repeatable: true,
      async run() {
        const bytes = await files.read(file);
        if (!bytes) throw new Refusal(`${shown} does not exist. Find files with Glob.`);
        const mediaType = IMAGE_TYPES.find(([, start]) => start.test(bytes.toString('hex', 0, 12)))?.[0];
        if (mediaType) return { ...image(shown, bytes, mediaType), path: file };
        refuseBinary(shown, bytes);
        const text = page(new TextDecoder().decode(bytes), offset || 1, limit ?? MOST_LINES);
        return { text: isUtf8(bytes) ? text : NOT_UTF8 + text, path: file };
      },
    };
  },
});

export function refuseBinary(shown: string, bytes: Buffer): void {
  if (bytes.includes(0)) throw new Refusal(`${shown} is binary, or text in UTF-16. Only UTF-8 text can be used.`);
}

function image(shown: string, bytes: Buffer, mediaType: string): ToolResult {
  if (bytes.length > LARGEST_IMAGE) throw new Refusal(`${shown} is larger than the 3.75 MB that models accept.`);
  return { text: `The image ${shown}.`, images: [{ mediaType, base64: bytes.toString('base64') }] };
}

function page(text: string, first: number, limit: number): string {
  if (text === '') return '[The file is empty.]';
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  if (first > lines.length) throw new Refusal(`The file has only ${lines.length} lines.`);
  const rows: string[] = [];
  let size = 0;
  for (const line of lines.slice(first - 1, first - 1 + Math.min(limit, MOST_LINES))) {
    const kept =
      line.length > LONGEST_LINE
        ? `${line.slice(0, LONGEST_LINE).toWellFormed()} [line cut at ${LONGEST_LINE} characters]`
        : line;
    size += kept.length;
    if (size > MOST_CHARACTERS) break;
    rows.push(`${first + rows.length}\t${kept}`);
  }
  const last = first + rows.length - 1;
  if (last < lines.length) rows.push(`[Cut after line ${last} of ${lines.length}. Continue with offset ${last + 1}.]`);
  return rows.join('\n');
}
