import * as z from 'zod';
import { Refusal } from '../protocol/errors';
import { editing, inStep, prepareChange, writing } from './editing/file-change';
import { replaceIn, Replacement } from './editing/replace-text';
import { defineTool, unlisted } from './tool';

export const multiEdit = defineTool({
  name: 'MultiEdit',
  description: 'Make several edits, each to the result of the one before. All are made, or none.',
  schema: z.object({
    file_path: z.string().min(1).optional(),
    // Copilot names a file in each edit.
    edits: z.array(Replacement.extend({ file_path: unlisted(z.string().min(1)) })).min(1),
  }),
  prepare({ file_path: common, edits }, context) {
    const steps = edits.map(({ file_path = common, ...replacement }) => {
      if (!file_path) throw new Refusal('MultiEdit needs file_path.');
      return { file: context.resolve(file_path), replacement };
    });
    const accesses = steps.flatMap(({ file, replacement }) =>
      replacement.old_string ? editing(file) : writing(file, context),
    );
    return prepareChange(accesses, context, async (draft) => {
      for (const [index, { file, replacement }] of steps.entries()) {
        await inStep(`Edit ${index + 1} of ${steps.length}`, () => replaceIn(draft, file, replacement));
      }
    });
  },
});
