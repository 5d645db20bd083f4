import type { Entry } from '../files/entries';
import { mergeEntry } from '../merge/three-way';
import type { Difference, SnapshotStore, Version } from './snapshot-store';

/** Snapshots of a checkout before and after its set-up. */
export type SetUp = readonly [string, string];

export interface OwnDifference extends Difference {
  /** For a file that the set-up changed too: whether that change was removed from `to`, or could not be told apart. */
  setUpPart?: 'removed' | 'kept';
}

/** Leaves out the files that, on the checkout's side, are just as the set-up left them. */
export async function withoutSetUp(
  store: SnapshotStore,
  differences: Difference[],
  side: 'from' | 'to',
  setUp?: SetUp,
): Promise<Difference[]> {
  const made = await setUpChanges(store, setUp);
  return differences.filter((one) => !made.has(one.name) || !isSame(made.get(one.name)?.to, one[side]));
}

/** What was done in a checkout between two snapshots, less what its set-up did, also within a file. */
export async function workBetween(store: SnapshotStore, from: string, to: string, setUp?: SetUp) {
  const made = await setUpChanges(store, setUp);
  const own: OwnDifference[] = [];
  for (const difference of await withoutSetUp(store, await store.differences(from, to), 'to', setUp)) {
    const change = made.get(difference.name);
    if (!change?.from || !change.to || !difference.to) {
      own.push(difference);
      continue;
    }
    const [theirs, all] = await store.edits([change, difference], '');
    const entry = theirs?.from && theirs.to && all?.to && revertChange(all.to, theirs.from, theirs.to);
    if (!entry) {
      own.push({ ...difference, setUpPart: 'kept' });
      continue;
    }
    const blob = await store.git(['hash-object', '-w', '--stdin'], { input: entry.bytes });
    const version = { blob, kind: entry.kind ?? difference.to.kind };
    if (!isSame(difference.from, version)) own.push({ ...difference, to: version, setUpPart: 'removed' });
  }
  return own;
}

async function setUpChanges(store: SnapshotStore, setUp?: SetUp): Promise<Map<string, Difference>> {
  return new Map((setUp ? await store.differences(...setUp) : []).map((one) => [one.name, one]));
}

/** `now` without the change from `before` to `after`. Undefined where later edits overlap it. */
function revertChange(now: Entry, before: Entry, after: Entry): Entry | undefined {
  const { entry, clean } = mergeEntry(now, { from: after, to: before });
  if (clean) return entry;
  // Lines that both added at the end are a conflict to a merge, though it is plain whose they are.
  const isAppended = after.bytes.at(-1) === 10 && now.bytes.subarray(0, after.bytes.length).equals(after.bytes);
  const rest = now.bytes.subarray(after.bytes.length);
  const isWholeLines = (before.bytes.at(-1) ?? 10) === 10 && !now.bytes.includes(0);
  return isAppended && isWholeLines ? { ...now, bytes: Buffer.concat([before.bytes, rest]) } : undefined;
}

function isSame(a: Version | undefined, b: Version | undefined): boolean {
  return a?.blob === b?.blob && a?.kind === b?.kind;
}
