import * as z from 'zod';
import { prepareChange, writing } from './editing/file-change';
import { defineTool } from './tool';

export const write = defineTool({
  name: 'Write',
  description: 'Create a file, with its folders, or replace one that you have read. Use Edit for a small change.',
  schema: z.object({ file_path: z.string().min(1), content: z.string() }),
  harmless: ['line_count'],
  prepare({ file_path, content }, context) {
    const file = context.resolve(file_path);
    return prepareChange(writing(file, context), context, (draft) => draft.write(file, content));
  },
});
