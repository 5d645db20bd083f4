import { untilAborted } from '../protocol/abort';
import { agentOf, ROOT } from '../protocol/state';
import { builtInToolName } from '../protocol/tool-names';
import { repositoryStatus } from '../workspace/repository-status';
import type { Actor, Engine } from './engine';
import type { AgentMemory } from './memory';

/** By parent, so that a thousand children share one subscription. */
const teamsForming = new WeakMap<AgentMemory, Promise<void>>();

/** Something to wait for when an agent's first message would lack a fact. Ask again afterwards. */
export function beforeBriefing(actor: Actor): Promise<void> | undefined {
  const { engine, id, signal } = actor;
  if (engine.memory.of(id).history.length > 0) return undefined;
  const { parent } = agentOf(engine.state, id);
  if (parent === undefined) return engine.memory.survey ? undefined : survey(actor);
  return isStartingChildren(engine, parent) ? untilAborted(teamFormed(engine, parent), signal) : undefined;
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
