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
const IMAGE_TYPES: Record<string, string | undefined> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};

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
        const mediaType = IMAGE_TYPES[path.extname(file).toLowerCase()];
        if (mediaType) return { ...image(shown, bytes, mediaType), path: file };
        refuseBinary(shown, bytes);
        return { text: page(new TextDecoder().decode(bytes), offset || 1, limit ?? MOST_LINES), path: file };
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
      line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)} [line cut at ${LONGEST_LINE} characters]` : line;
    size += kept.length;
    if (size > MOST_CHARACTERS) break;
    rows.push(`${first + rows.length}\t${kept}`);
  }
  const last = first + rows.length - 1;
  if (last < lines.length) rows.push(`[Cut after line ${last} of ${lines.length}. Continue with offset ${last + 1}.]`);
  return rows.join('\n');
}
