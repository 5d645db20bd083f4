import type { Ending } from '../protocol/events';
import type { Actor, Engine } from './engine';

/** Something to wait for when the agent's checkout is not ready. Ask again afterwards. */
export const beforeWork: (actor: Actor) => Promise<void> | undefined = () => undefined;

/** Merges the agent's worktree, and gives the ending that then holds. Undefined when there is nothing to merge. */
export const beforeDone: (actor: Actor, ending: Ending) => Promise<Ending> | undefined = () => undefined;

/** Removes the worktrees of ended agents that hold no unmerged work. */
export const tidyWorktrees: (engine: Engine) => Promise<void> = () => Promise.resolve();
