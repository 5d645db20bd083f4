import * as z from 'zod';
import { editing, prepareChange, writing } from './editing/file-change';
import { replaceIn, Replacement } from './editing/replace-text';
import { defineTool } from './tool';

export const edit = defineTool({
  name: 'Edit',
  description: 'Replace text in a file that you have read. old_string must match exactly, once, without line numbers.',
  schema: z.object({ file_path: z.string().min(1), ...Replacement.shape }),
  prepare({ file_path, ...replacement }, context) {
    const file = context.resolve(file_path);
    const accesses = replacement.old_string ? editing(file) : writing(file, context);
    return prepareChange(accesses, context, (draft) => replaceIn(draft, file, replacement));
  },
});
