import { byPath, changesOfEach, listedFor } from '../../protocol/changes/standing';
import { agentOf, lineageOf, ROOT, type AgentState, type RunState } from '../../protocol/state';
import { clip } from '../../protocol/text';
import type { RecordedChange } from '../../protocol/work';
import type { RunContext } from '../core/context';
import { sendUpdate } from '../mail/mail';
import { listFiles } from './changes';

const LONGEST_DIFF = 2000;

/** Each verdict's verb, and whether it holds for a change. */
const VERDICTS = {
  undo: { verb: 'undid', holds: ({ undone }: RecordedChange) => undone },
  redo: { verb: 'put back', holds: ({ undone }: RecordedChange) => !undone },
  keep: { verb: 'accepted', holds: ({ undone, kept }: RecordedChange) => kept && !undone },
  unkeep: { verb: 'no longer accepts', holds: ({ undone, kept }: RecordedChange) => !kept || undone },
};

/** Tells the writers of the changes, and everyone above them, what the user has just done with the work of `id`. */
export function tellVerdict(
  run: RunContext,
  verdict: keyof typeof VERDICTS,
  id: string,
  changes: RecordedChange[],
  diff?: string,
): void {
  const { state, host } = run;
  const { verb, holds } = VERDICTS[verdict];
  const above = lineageOf(state, id);
  const concerned = byReader(state, changes);
  const everything = changesOfEach(state, concerned.keys());
  for (const [reader, own] of concerned) {
    const subject = above.includes(reader) ? agentOf(state, id) : reader;
    const ofSubject = byPath(everything.get(subject) ?? []);
    const files = [...byPath(own).keys()];
    const isWhole = (file: string) => ofSubject.get(file)?.every(holds);
    const sentence = (amount: string, named: string[]) =>
      named.length > 0 ? [`The user ${verb} ${amount} of ${subject.name} in ${listFiles(host.folder, named)}.`] : [];
    const text = [
      ...sentence('the changes', files.filter(isWhole)),
      ...sentence(
        'some of the changes',
        files.filter((file) => !isWhole(file)),
      ),
    ].join(' ');
    sendUpdate(run, reader.id, diff ? `${text} That is:\n${clip(diff, LONGEST_DIFF)}` : text);
  }
}

/** Tells the root, the writers of the changes and everyone between them. */
export function tellConcerned(run: RunContext, changes: RecordedChange[], text: string): void {
  const readers = new Set([agentOf(run.state, ROOT), ...byReader(run.state, changes).keys()]);
  for (const { id } of readers) sendUpdate(run, id, text);
}

function byReader(state: RunState, changes: RecordedChange[]): Map<AgentState, RecordedChange[]> {
  const groups = new Map<AgentState, RecordedChange[]>();
  for (const change of changes) {
    for (const reader of listedFor(state, change)) if (!groups.get(reader)?.push(change)) groups.set(reader, [change]);
  }
  return groups;
}
