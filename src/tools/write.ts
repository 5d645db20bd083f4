import { z } from 'zod';
import { prepareChange } from './file-change';
import { defineTool } from './tool';

const BOM = '\uFEFF';

export const write = defineTool({
  name: 'Write',
  description: 'Create a file, with its folders, or replace one that you have read. Use Edit for a small change.',
  schema: z.object({ file_path: z.string().min(1), content: z.string() }),
  prepare({ file_path, content }, context) {
    const file = context.resolve(file_path);
    return prepareChange(file, [{ kind: 'edit', via: 'write', path: file }], context, (before) =>
      inStyleOf(before, content),
    );
  },
});

/** Read shows neither a byte order mark nor carriage returns, so a model cannot know to keep them. */
function inStyleOf(before: Buffer | undefined, content: string): Buffer {
  const old = before?.toString() ?? '';
  const crlf = old.includes('\r\n') && !/(?<!\r)\n/.test(old);
  const text = crlf ? content.replace(/\r?\n/g, '\r\n') : content;
  return Buffer.from(old.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text);
}
