import path from 'node:path';
import * as z from 'zod';
import type { Access } from '../permissions/access';
import { Refusal } from '../protocol/errors';
import { parsePatch, type FilePatch } from '../protocol/tools/patch';
import { statOf } from '../workspace/files/files';
import type { ToolContext } from './context';
import { applyHunks } from './editing/apply-hunks';
import type { Draft } from './editing/draft';
import { editing, inStep, prepareChange, writing } from './editing/file-change';
import { defineTool, unlisted, type PreparedCall } from './tool';

interface Step {
  name: string;
  accesses: Access[];
  apply: (draft: Draft) => Promise<void>;
}

export const applyPatch = defineTool({
  name: 'apply_patch',
  description:
    'Edit, add, move or delete files: all or none. Read a file with Read first.\n*** Begin Patch\n*** Update File: a\n' +
    '*** Move to: b (optional)\n@@ a line above (optional)\n context\n-old\n+new\n*** Add File: c\n+line\n' +
    '*** Delete File: d\n*** End Patch',
  schema: z.object({ input: z.string().min(1), workdir: unlisted(z.string()) }),
  bareText: 'input',
  prepare: ({ input, workdir }, context) => preparePatch(input, context.resolve(workdir || '.'), context),
});

/** Prepares a patch whose paths are relative to `folder`. */
export async function preparePatch(patch: string, folder: string, context: ToolContext): Promise<PreparedCall> {
  const steps = await Promise.all(parsePatch(patch).map((one) => stepOf(one, folder, context)));
  const accesses = steps.flatMap((step) => step.accesses);
  return prepareChange(accesses, context, async (draft) => {
    for (const { name, apply } of steps) await inStep(`In ${name}`, () => apply(draft));
  });
}

async function stepOf(patch: FilePatch, folder: string, context: ToolContext): Promise<Step> {
  const name = patch.path;
  const file = context.resolve(name, folder);
  if (patch.kind === 'add') {
    return { name, accesses: writing(file, context), apply: (draft) => draft.write(file, patch.content) };
  }
  if (patch.kind === 'delete') {
    await refuseLink(name, folder, context);
    return { name, accesses: editing(file), apply: (draft) => draft.delete(file) };
  }
  const { hunks, moveTo = name } = patch;
  const target = path.normalize(moveTo) === path.normalize(name) ? undefined : context.resolve(moveTo, folder);
  if (target) await refuseLink(name, folder, context);
  const given = hunks.flatMap(({ lines }) => lines.map(({ text }) => text)).join('');
  return {
    name,
    accesses: [...editing(file), ...(target ? writing(target, context) : [])],
    async apply(draft) {
      if (hunks.length > 0) await draft.edit(file, given, (text) => applyHunks(text, hunks));
      if (target) await draft.move(file, target);
    },
  };
}

/** Refuses to move or delete a symbolic link. Paths are resolved, so its target would go instead. */
async function refuseLink(name: string, folder: string, { resolve }: ToolContext): Promise<void> {
  const stats = await statOf(path.join(resolve(path.dirname(name), folder), path.basename(name)));
  if (stats?.isSymbolicLink()) throw new Refusal(`${name} is a symbolic link. Remove or move it with a command.`);
}
