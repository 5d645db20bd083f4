import { untilAborted } from '../../protocol/abort';
import { agentOf, ROOT } from '../../protocol/state';
import { builtInToolName } from '../../protocol/tools/tool-names';
import { repositoryStatus } from '../../workspace/git/repository-status';
import type { AgentRecord } from '../core/agent-record';
import type { AgentContext, RunContext } from '../core/context';

/** By parent, so that a thousand children share one subscription. */
const teamsForming = new WeakMap<AgentRecord, Promise<void>>();

/** Finds out what an agent's first message says of the repository and of its siblings. */
export async function beforeBriefing(context: AgentContext): Promise<void> {
  const { run, id, signal } = context;
  const { parent } = agentOf(run.state, id);
  if (!run.engineState.survey && parent === undefined) await survey(context);
  if (parent && isStartingChildren(run, parent)) await untilAborted(teamFormed(run, parent), signal);
}

/** Once, before any agent has written, so that what is uncommitted is the user's. */
async function survey({ run: { state, host, ledger }, signal }: AgentContext): Promise<void> {
  const repository = await repositoryStatus({ cwd: agentOf(state, ROOT).workspace, env: host.env, signal });
  signal.throwIfAborted();
  ledger.emit({ type: 'run.surveyed', repository });
}

/** The siblings of one reply are made one after another, and the first should know of the last. */
function isStartingChildren({ state, engineState }: RunContext, parent: string): boolean {
  const tool = builtInToolName(engineState.of(parent).openCalls[0]?.name ?? '');
  return (tool === 'DelegateTask' || tool === 'DefineSubagent') && agentOf(state, parent).activity?.kind !== 'user';
}

function teamFormed(run: RunContext, parent: string): Promise<void> {
  const record = run.engineState.of(parent);
  const formed =
    teamsForming.get(record) ??
    new Promise<void>((resolve) => {
      const unsubscribe = run.ledger.subscribe(() => {
        if (isStartingChildren(run, parent)) return;
        unsubscribe();
        teamsForming.delete(record);
        resolve();
      });
    });
  teamsForming.set(record, formed);
  return formed;
}
