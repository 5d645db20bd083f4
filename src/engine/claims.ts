import { Refusal } from '../protocol/errors';
import {
  agentOf,
  ancestorsOf,
  isUnfinished,
  pathOf,
  subtreeOf,
  type AgentState,
  type RunState,
} from '../protocol/state';
import { globCovers, globsOverlap, matchesGlobs, normalizeGlob } from '../workspace/globs';
import { artifactsFolder, displayPath, isInside } from '../workspace/paths';
import type { Engine } from './engine';

const ADVICE = 'Take it up with your parent.';

/** Refuses a write to a file that another agent holds, or that is outside what this one was given. */
export function checkMayWrite({ state, memory, host }: Engine, id: string, file: string): void {
  if (isInside(artifactsFolder(host.folder), file)) return;
  const { workspace } = agentOf(state, id);
  const line = lineOf(state, id);
  const shown = displayPath(workspace, file);

  const holder = [...(memory.holders.get(file) ?? [])].find((other) => !line.some((own) => own.id === other));
  if (holder) throw new Refusal(`${shown} is held by ${nameOf(state, holder)} until that agent ends. ${ADVICE}`);

  const given = line.find((agent) => agent.files)?.files;
  if (given && isInside(workspace, file) && !matchesGlobs(given, shown)) {
    throw new Refusal(`${shown} is outside the files that you were given (${given.join(', ')}). ${ADVICE}`);
  }
  const owner = rivalsOf(state, line).find(
    (other) => isInside(other.workspace, file) && matchesGlobs(other.files ?? [], displayPath(other.workspace, file)),
  );
  if (owner) throw new Refusal(`${shown} was given to ${nameOf(state, owner.id)}. ${ADVICE}`);
}

/** The globs for a new child, made regular. Refuses those that its parent does not have, or that others do. */
export function claimForChild(engine: Engine, parent: string, wanted: string[], isolated: boolean): string[] {
  const { state } = engine;
  const { workspace } = agentOf(state, parent);
  const globs = wanted.map((glob) => normalizeGlob(glob, workspace));
  const line = lineOf(state, parent);
  const given = line.find((agent) => agent.files)?.files;
  const beyond = given && globs.find((glob) => !globCovers(given, glob));
  if (beyond)
    throw new Refusal(`You can pass on only the files that you were given (${given.join(', ')}), not ${beyond}.`);
  if (!isolated) checkFree(engine, globs, workspace, line);
  return globs;
}

/** While an agent and its ancestors were ended, their files may have gone to others. */
export function checkMayWake(engine: Engine, id: string): void {
  const line = lineOf(engine.state, id);
  for (const [index, agent] of line.entries()) {
    if (!agent.files || isUnfinished(agent.status)) continue;
    checkFree(engine, agent.files, agent.workspace, [...line.slice(index), ...subtreeOf(engine.state, agent.id)]);
  }
}

function checkFree({ state, memory }: Engine, globs: string[], workspace: string, own: AgentState[]): void {
  const refuse = (what: string, other: string) =>
    new Refusal(
      `The files ${globs.join(', ')} overlap ${what} ${nameOf(state, other)}. Choose others, or wait until it ends.`,
    );
  for (const rival of rivalsOf(state, own).filter((agent) => agent.workspace === workspace)) {
    const theirs = rival.files?.find((glob) => globs.some((mine) => globsOverlap(mine, glob)));
    if (theirs) throw refuse(`${theirs}, given to`, rival.id);
  }
  for (const [file, holders] of memory.holders) {
    const holder = [...holders].find((other) => !own.some((agent) => agent.id === other));
    if (!holder || !isInside(workspace, file) || isInside(artifactsFolder(workspace), file)) continue;
    if (matchesGlobs(globs, displayPath(workspace, file)))
      throw refuse(`${displayPath(workspace, file)}, held by`, holder);
  }
}

function rivalsOf(state: RunState, own: AgentState[]): AgentState[] {
  return [...state.agents.values()].filter(
    (agent) => agent.files && isUnfinished(agent.status) && !own.includes(agent),
  );
}

function lineOf(state: RunState, id: string): AgentState[] {
  return [agentOf(state, id), ...ancestorsOf(state, id)];
}

function nameOf(state: RunState, id: string): string {
  return `${pathOf(state, id)} (${id})`;
}
