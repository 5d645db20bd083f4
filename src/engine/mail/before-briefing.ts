import { untilAborted } from '../../protocol/abort';
import { agentOf, ROOT } from '../../protocol/state';
import { builtInToolName } from '../../protocol/tools/tool-names';
import { repositoryStatus } from '../../workspace/git/repository-status';
import type { Actor, Engine } from '../core/context';
import type { AgentMemory } from '../core/engine-state';

/** By parent, so that a thousand children share one subscription. */
const teamsForming = new WeakMap<AgentMemory, Promise<void>>();

/** Finds out what an agent's first message says of the repository and of its siblings. */
export async function beforeBriefing(actor: Actor): Promise<void> {
  const { engine, id, signal } = actor;
  const { parent } = agentOf(engine.state, id);
  if (!engine.memory.survey && parent === undefined) await survey(actor);
  if (parent && isStartingChildren(engine, parent)) await untilAborted(teamFormed(engine, parent), signal);
}

/** Once, before any agent has written, so that what is uncommitted is the user's. */
async function survey({ engine: { state, host, ledger }, signal }: Actor): Promise<void> {
  const repository = await repositoryStatus({ cwd: agentOf(state, ROOT).workspace, env: host.env, signal });
  signal.throwIfAborted();
  ledger.emit({ type: 'run.surveyed', repository });
}

/** The siblings of one reply are made one after another, and the first should know of the last. */
function isStartingChildren({ state, memory }: Engine, parent: string): boolean {
  const tool = builtInToolName(memory.of(parent).openCalls[0]?.name ?? '');
  return (tool === 'DelegateTask' || tool === 'DefineSubagent') && agentOf(state, parent).activity?.kind !== 'user';
}

function teamFormed(engine: Engine, parent: string): Promise<void> {
  const memory = engine.memory.of(parent);
  const formed =
    teamsForming.get(memory) ??
    new Promise<void>((resolve) => {
      const unsubscribe = engine.ledger.subscribe(() => {
        if (isStartingChildren(engine, parent)) return;
        unsubscribe();
        teamsForming.delete(memory);
        resolve();
      });
    });
  teamsForming.set(memory, formed);
  return formed;
}
