import path from 'node:path';
import { messageOf, Refusal } from '../../protocol/errors';
import type { AgentCreated, Ending } from '../../protocol/events';
import { agentOf, isUnfinished, lineageOf, type AgentState } from '../../protocol/state';
import type { WorktreeState } from '../../protocol/work';
import { withKeyedLock } from '../../workspace/files/files';
import { layoutOf } from '../../workspace/git/checkouts';
import { addsConflict, applyEdits, THEIRS_SUFFIX } from '../../workspace/merge/three-way';
import { isInside } from '../../workspace/paths/paths';
import { applyOptions, listFiles } from '../changes/changes';
import { checkUnclaimed, checkWritable } from '../changes/claims';
import type { AgentContext, RunContext } from '../core/context';
import { unpausedWithFolder } from '../core/pause';
import { sweepWorktrees, worktreeRoot } from '../core/worktree-paths';
import { deliverMail, sendNotice } from '../mail/mail';
import type { Toolbox } from '../profiles/toolbox';
import { mergedChanges } from './merged-changes';
import { snapshotForWorktree, Worktree } from './worktree';

const MERGE_ATTEMPTS = 3;
const WELCOME =
  'Your working folder is your own copy of the project. When you are done it is merged for you: do not commit.';
const HOW_TO_RESOLVE =
  'Keep what both sides meant, and remove the <<<<<<<, ======= and >>>>>>> lines. Where a file cannot hold them, ' +
  `your parent's version is beside it as NAME${THEIRS_SUFFIX} (empty if deleted): choose, then delete that.`;

/** The parent's checkout as it is now. Taken during the delegation, it holds none of the parent's later edits. */
export function startingPoint({ run, id, signal }: AgentContext): Promise<string> {
  const { top, prefix } = layoutOf(agentOf(run.state, id).workspace, run.host.env);
  return snapshotForWorktree(run, top, prefix, { signal });
}

/** Where a new agent's worktree will be. Its own loop makes it, so that its parent need not wait for the set-up. */
export function planWorktree(
  run: RunContext,
  id: string,
  parent: string,
  start?: string,
): Pick<AgentCreated, 'workspace' | 'isolated'> {
  const { prefix } = layoutOf(agentOf(run.state, parent).workspace, run.host.env);
  const root = worktreeRoot(run.paths, id);
  run.ledger.emit({ type: 'worktree.planned', owner: id, start });
  return { workspace: path.resolve(root, prefix), isolated: true };
}

/** The checkouts of a run's isolated agents, from their creation to their merge. Unmerged work is always kept. */
export class Worktrees {
  /** The roots of those in mid-merge, in which nobody may start work. */
  private readonly merging = new Set<string>();

  constructor(
    private readonly run: RunContext,
    private readonly toolbox: Toolbox,
  ) {}

  /** Something to wait for when the agent's checkout is not ready. Ask again afterwards. */
  prepare(context: AgentContext): Promise<void> | undefined {
    const { run, id } = context;
    // The outermost first: each is a copy of the one around it.
    const lineage = lineageOf(run.state, id).reverse();
    const waitedFor = lineage
      .filter((agent) => agent.isolated)
      .map((owner) => this.of(owner))
      .find(({ state, root }) => !state || state.merged || this.merging.has(root));
    return waitedFor && openInTurn(context, waitedFor);
  }

  /** Merges the agent's worktree, and gives the ending that then holds. Undefined when there is nothing to merge. */
  merge(context: AgentContext, ending: Ending): Promise<Ending> | undefined {
    const { run, id, signal } = context;
    const owner = agentOf(run.state, id);
    if (!owner.isolated) return undefined;
    const worktree = this.of(owner);
    const finish = async (): Promise<Ending> => {
      // Someone below it was woken in the meantime, so it is not done after all.
      if (owner.activeBelow > 0) return ending;
      this.merging.add(worktree.root);
      const problem = await mergeIntoParent(context, worktree)
        .catch((error: unknown) => (signal.throwIfAborted(), messageOf(error)))
        .finally(() => this.merging.delete(worktree.root));
      if (!problem) return ending;
      sendNotice(run, id, `Your work was not merged. ${problem}`);
      const advice = `Send it a message to have this put right. Its work stays in ${owner.workspace}, and is merged when it is done again.`;
      return {
        status: 'blocked',
        text: `Its work is NOT merged. ${problem}\n${advice}\n\nIts report:\n${ending.text}`,
      };
    };
    return unpausedWithFolder(run, signal).then(() => withKeyedLock(worktree.root, finish, signal));
  }

  /** Removes the worktrees of ended agents that hold no unmerged work. */
  async tidy(): Promise<void> {
    const { run } = this;
    for (const id of [...run.engineState.work.worktrees.keys()].reverse()) {
      const worktree = this.of(agentOf(run.state, id));
      const { state, owner } = worktree;
      if (!state || isUnfinished(owner.status) || worktree.written().length > 0) continue;
      if (await isUntouched(worktree, state)) await worktree.remove();
    }
    await sweepWorktrees(run.host, run.paths).catch(() => undefined);
  }

  private of(owner: AgentState): Worktree {
    return new Worktree(this.run, this.toolbox, owner);
  }
}

async function openInTurn(context: AgentContext, worktree: Worktree): Promise<void> {
  const { run, id, signal } = context;
  await unpausedWithFolder(run, signal);
  try {
    await withKeyedLock(worktree.root, () => open(context, worktree), signal);
  } catch (error) {
    // An agent that fails with its task unread would be woken for it, again and again.
    if (!signal.aborted && run.engineState.of(id).openCalls.length === 0) deliverMail(run, id);
    throw error;
  }
}

async function open({ run, id, signal }: AgentContext, worktree: Worktree): Promise<void> {
  const { state, owner } = worktree;
  if (state && !state.merged) return;
  const start = run.engineState.work.starts.get(owner.id);
  const isNew = !run.engineState.of(id).history.some(({ role }) => role === 'assistant');
  show(run, id, 'preparing its worktree');
  if (!state) await worktree.create(start, signal);
  else {
    const { applied, conflicts } = await worktree.catchUp(state, signal);
    if (!applied) throw new Refusal(`Its worktree cannot take in ${listFiles(owner.workspace, conflicts)}.`);
  }
  const again = "Your working folder now holds your parent's present files. Read a file again before you change it.";
  sendNotice(run, id, isNew ? WELCOME : again);
}

/** Returns what stands in the way, if anything. After a crash it simply runs again: what is already there merges. */
async function mergeIntoParent(context: AgentContext, worktree: Worktree): Promise<string | undefined> {
  const { run, id, signal } = context;
  const { root, target, owner } = worktree;
  const inParent = (files: string[]) => listFiles(path.join(target, path.relative(root, owner.workspace)), files);
  const options = applyOptions(run);
  const beforeWrite = (files: string[]) => {
    options.beforeWrite(files);
    checkWritable(target, files);
    checkUnclaimed(run, id, files, 'It can be merged when that agent has ended.');
  };
  show(run, id, 'merging its worktree');
  for (let attempt = 0; attempt < MERGE_ATTEMPTS; attempt++) {
    const { state } = worktree;
    if (!state) return `Its worktree, ${root}, is gone.`;
    let { tree, edits } = await worktree.work(state, signal);
    const repaired = attempt === 0 ? await worktree.repair(context, edits) : [];
    if (repaired.length > 0) {
      const files = listFiles(owner.workspace, repaired);
      const text = `Git had discarded work in ${owner.name}'s worktree that was there before it began. That work was put back: ${files}.`;
      for (const reader of [id, owner.parent ?? id]) sendNotice(run, reader, text);
      ({ tree, edits } = await worktree.work(state, signal));
    }
    const unresolved = edits.filter(addsConflict).map((edit) => edit.file);
    if (unresolved.length > 0) return `Conflicts are still marked in ${inParent(unresolved)}. ${HOW_TO_RESOLVE}`;

    const changes = await mergedChanges(run, worktree, edits);
    signal.throwIfAborted();
    const first = await applyEdits(edits, { ...options, beforeWrite });
    if (first.applied) {
      run.ledger.emit({ type: 'worktree.merged', agent: id, root, tree, changes });
      tellHolders(
        run,
        owner.name,
        edits.map((edit) => edit.file),
      );
      if (!isInUse(run, worktree)) await worktree.remove();
      return undefined;
    }
    const { applied, conflicts } = await worktree.catchUp(state, signal);
    if (!applied)
      return `One side has a file where the other has a folder: ${inParent(first.conflicts)}. Rename yours.`;
    if (conflicts.length > 0) {
      return `It conflicts with later changes in ${listFiles(owner.workspace, conflicts)}, marked in the worktree. ${HOW_TO_RESOLVE}`;
    }
  }
  return "The parent's checkout has other things at the same paths, or keeps changing there.";
}

/** One that cannot be looked at is kept. */
function isUntouched(worktree: Worktree, state: WorktreeState): Promise<boolean> {
  return worktree.differences(state).then(
    ({ own }) => own.length === 0,
    () => false,
  );
}

/** A dev server outlives its agent, and needs its files. */
function isInUse({ state }: RunContext, { root }: Worktree): boolean {
  return [...state.processes.values()].some(
    ({ running, agent }) => running && isInside(root, agentOf(state, agent).workspace),
  );
}

function tellHolders(run: RunContext, name: string, files: string[]): void {
  const holdersOf = (file: string) => run.engineState.holders.get(file) ?? new Set<string>();
  for (const holder of new Set(files.flatMap((file) => [...holdersOf(file)]))) {
    const held = files.filter((file) => holdersOf(file).has(holder));
    const shown = listFiles(agentOf(run.state, holder).workspace, held);
    sendNotice(run, holder, `The work of ${name} was merged into ${shown}. Read before you write there again.`);
  }
}

function show({ ledger }: RunContext, agent: string, label: string): void {
  ledger.emit({ type: 'agent.activity', agent, activity: { kind: 'tool', label } });
}
