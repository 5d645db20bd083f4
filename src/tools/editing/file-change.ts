import path from 'node:path';
import type { Access } from '../../permissions/access';
import { Refusal } from '../../protocol/errors';
import { lineDiff } from '../../workspace/merge/diff';
import { displayPath } from '../../workspace/paths/paths';
import type { FileWrite, ToolContext } from '../context';
import { refuseLossyCopy } from '../cut-marks';
import type { PreparedCall } from '../tool';
import { Draft } from './draft';

const LONGEST_STORED_DIFF = 40_000;

interface Change extends FileWrite {
  shown: string;
  diff: string;
}

/** The accesses for changing a file's present content. */
export function editing(file: string): Access[] {
  return [
    { kind: 'edit', path: file },
    { kind: 'read', path: file },
  ];
}

/** The accesses for giving a file a whole new content, through any tool. */
export function writing(file: string, { hasTool, workspace }: ToolContext): Access[] {
  if (!hasTool('Write')) throw new Refusal(`You cannot create ${displayPath(workspace, file)} without the tool Write.`);
  return [{ kind: 'edit', via: 'write', path: file }];
}

/** Prepares a call of any tool that changes files. The changes that its card shows are all written, or none is. */
export function prepareChange(
  accesses: Access[],
  context: ToolContext,
  change: (draft: Draft) => Promise<void>,
): PreparedCall {
  const { workspace, files } = context;
  const paths = [...new Set(accesses.flatMap((access) => (access.kind === 'edit' ? access.path : [])))];
  const names = paths.map((file) => displayPath(workspace, file)).join(', ');
  const makePlan = async (): Promise<Change[]> => {
    const draft = new Draft(context);
    await change(draft);
    const changes: Change[] = [];
    const all = draft.changes();
    for (const one of all) {
      const [before, after] = [await draft.inUtf8(one.file, one.before), await draft.inUtf8(one.file, one.after)];
      const source = all.find(({ file }) => file === one.movedFrom);
      const old = source ? await draft.inUtf8(source.file, source.before) : before;
      if (after) refuseLossyCopy(after.toString(), old?.toString() ?? '', files);
      changes.push({ ...one, shown: displayPath(workspace, one.file), ...lineDiff(before, after) });
    }
    return changes;
  };
  let plan: Promise<Change[]> | undefined;
  return {
    label: `editing ${paths.length > 1 ? `${paths.length} files` : path.basename(names)}`,
    accesses,
    paths,
    async preview() {
      const changes = await (plan ??= makePlan());
      const [verb = 'edit', other] = new Set(changes.map(verbOf));
      return { verb: other ? 'edit' : verb, target: names, diff: diffOf(changes) };
    },
    async run() {
      const changes = await (plan ?? makePlan());
      if (changes.length === 0) return { text: `${names} already has this content.`, path: paths[0] };
      await files.write(changes);
      const diff = diffOf(changes);
      const stored = diff.length > LONGEST_STORED_DIFF ? `${diff.slice(0, LONGEST_STORED_DIFF)}\n\\ Cut here` : diff;
      const total = (count: 'added' | 'removed') => changes.reduce((sum, one) => sum + one[count], 0);
      return {
        text: changes.map((one) => `${DONE[verbOf(one)]} ${one.shown} (+${one.added} -${one.removed}).`).join('\n'),
        path: changes.find(({ after }) => after)?.file,
        change: { diff: stored, added: total('added'), removed: total('removed') },
      };
    },
  };
}

const DONE = { create: 'Created', edit: 'Changed', delete: 'Deleted' };

function verbOf({ before, after }: Change): keyof typeof DONE {
  return before && after ? 'edit' : after ? 'create' : 'delete';
}

function diffOf(changes: Change[]): string {
  const header = ({ before, after, shown }: Change) =>
    changes.length > 1 ? `--- ${before ? shown : '/dev/null'}\n+++ ${after ? shown : '/dev/null'}\n` : '';
  return changes.map((one) => header(one) + one.diff).join('\n');
}

/** Runs one step of several. A refusal names the step, and says that the others did not happen either. */
export async function inStep(step: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`Nothing was changed. ${step}: ${error.message}`) : error;
  }
}
