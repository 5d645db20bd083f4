import { Refusal } from '../../protocol/errors';
import type { Checkout } from '../git/checkout';
import { describeConflicts } from '../git/conflicts';
import { dropUnfinished, keepUnfinished, land, type Landed } from '../git/landing';
import { collectWork, type Omission, type Work } from '../git/work';
import { authorshipOf } from './authorship';
import type { Build } from './stage-note';

const MOST_NAMED = 20;

const LEFT_OUT: Record<Omission, string> = {
  source: 'Not committed, as git ignores them and programs made them, though they look like source',
  ignored: 'Not committed, as programs made them under an ignored name',
  setUp: 'Not committed, as worktree.setup made them and git ignores them',
  submodule: 'Not committed, as they are inside a submodule',
  unencrypted: 'Not committed, as the changed .gitattributes would no longer encrypt them',
  copied: 'Not committed, as worktree.copy brought them',
  copy: 'Not committed, as they hold what worktree.copy brought',
  secret: 'Not committed, as they are ignored secret files',
  generated: 'Not committed, as build output, caches or installed packages',
};

/** The omissions that the developer is told of before a pass counts, each with its remedy. */
const REMEDIES: Partial<Record<Omission, string>> = {
  source: 'If they are part of the work, run `git add -f` on them, or change .gitignore.',
  ignored: 'If they are part of the work, run `git add -f` on them.',
  setUp:
    'Your edits go with this checkout. If the work needs them, make them in a file that git tracks, or in a new one.',
  submodule: 'A submodule is another repository. If the ticket needs that change, submit `blocked`.',
  copy: "That is the user's own, and must stay out of the repository. Take it out of any file that the work needs.",
  unencrypted: 'Put their filter back in .gitattributes.',
};

export async function workIn(checkout: Checkout, build: Build, run: string | undefined) {
  const author = await authorshipOf(checkout.repository.settings, run, checkout.folder);
  return collectWork(checkout, build.preparation, author);
}

/** Throws a `Refusal` for an open conflict, and once for each file that would be lost. `told` remembers those. */
export async function checkWork(checkout: Checkout, work: Work, told: Set<string>) {
  const open = await checkout.unresolved();
  if (open.length > 0)
    throw new Refusal(`The merge is not finished.\n${describeConflicts(open, checkout.repository.prefix)}`);
  const warnings = [...work.leftOut].flatMap(([why, names]) => {
    const news = [...names].filter((name) => REMEDIES[why] && !told.has(name));
    for (const name of news) told.add(name);
    return news.length > 0 ? `${LEFT_OUT[why]}: ${listed(news)}. ${REMEDIES[why]}` : [];
  });
  if (warnings.length > 0)
    throw new Refusal(['Not recorded yet.', ...warnings, 'If it is right to lose them, submit again.'].join('\n'));
}

/** Commits the work, finished or not. A merge with open conflicts is kept beside the branch. */
export async function commitWork(checkout: Checkout, build: Build, work: Work): Promise<Landed> {
  const { repository } = checkout;
  const { branch, from, message, ownerKey, unfinished } = build;
  const conflicts = await checkout.unresolved();
  if (conflicts.length > 0) {
    const rest = { parents: checkout.baseline.parents, tree: work.tree, conflicts, from, message, ownerKey };
    return { obstacle: `The merge is not finished. ${await keepUnfinished(repository, branch, rest)}` };
  }
  const landed = await land(repository, build, await checkout.commit(message, work.tree));
  if (unfinished) await dropUnfinished(repository, branch, unfinished);
  return landed;
}

/** Sentences on what was left out or forced in, for the stage's remark. */
export function describeWork({ leftOut, forced, mixed, untracked }: Work): string[] {
  const lists: [string, string[]][] = [
    ...[...leftOut].map(([why, names]): [string, string[]] => [LEFT_OUT[why], [...names]]),
    ['Committed although git ignores them', forced],
    ['Deleted from the repository, as they were untracked and ignored', untracked],
    ['Committed with what worktree.setup had changed in them, as the edits overlap', mixed],
  ];
  return lists.flatMap(([heading, names]) => (names.length > 0 ? `${heading}: ${listed(names)}.` : []));
}

function listed(names: string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  return names.slice(0, MOST_NAMED).join(', ') + more;
}
