import path from 'node:path';
import type { Access } from '../permissions/access';
import { lineDiff } from '../workspace/diff';
import { displayPath } from '../workspace/paths';
import type { ToolContext } from './context';
import type { PreparedCall } from './tool';

const LONGEST_STORED_DIFF = 40_000;

/** What Write and Edit share. The change that a card shows is the one that is written, or none is. */
export function prepareChange(
  file: string,
  accesses: Access[],
  { workspace, files }: ToolContext,
  change: (before: Buffer | undefined, shown: string) => Buffer,
): PreparedCall {
  const shown = displayPath(workspace, file);
  const makePlan = async () => {
    const before = await files.readForChange(file);
    const after = change(before, shown);
    return { before, after, ...lineDiff(before, after) };
  };
  let plan: ReturnType<typeof makePlan> | undefined;
  return {
    label: `editing ${path.basename(file)}`,
    accesses,
    async preview() {
      const { before, diff } = await (plan ??= makePlan());
      return { verb: before ? 'edit' : 'create', target: shown, diff };
    },
    async run() {
      const { before, after, diff, added, removed } = await (plan ?? makePlan());
      if (before?.equals(after)) return { text: `${shown} already has this content.`, path: file };
      await files.write(file, { before, after, added, removed });
      const stored = diff.length > LONGEST_STORED_DIFF ? `${diff.slice(0, LONGEST_STORED_DIFF)}\n\\ Cut here` : diff;
      const text = `${before ? 'Changed' : 'Created'} ${shown} (+${added} -${removed}).`;
      return { text, path: file, change: { diff: stored, added, removed } };
    },
  };
}
