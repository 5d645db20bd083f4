import type { AgentDefinition } from '../../protocol/definition';
import type { AgentCreated } from '../../protocol/events';
import { agentOf } from '../../protocol/state';
import type { RunContext } from '../core/context';
import type { Profiles } from '../profiles/profiles';
import { planWorktree } from '../worktrees/worktrees';

export type SpawnRequest = Pick<
  AgentCreated,
  'parent' | 'budget' | 'counted' | 'task' | 'files' | 'workspace' | 'after'
> & {
  definition: AgentDefinition;
  name?: string;
  notify?: boolean;
  /** It gets a worktree, as its definition also may say. */
  isolate?: boolean;
  /** The snapshot that its worktree starts from. Without one, that is the parent's checkout when it starts. */
  start?: string;
};

/** Journals a new agent and returns its id. The budget is spent in this same step, so no two calls can overspend it. */
export function createAgent(
  run: RunContext,
  profiles: Profiles,
  { definition, name, notify = false, isolate, start, ...request }: SpawnRequest,
): string {
  const { state, ledger, host } = run;
  const { parent, budget } = request;
  const id = `a${state.agents.size}`;
  const runModel = state.summary.model;
  const { model, note } = host.models.resolve(
    definition.model,
    parent ? agentOf(state, parent).model : runModel,
    runModel,
  );
  const profile = profiles.for(definition, { isRoot: parent === undefined, hasBudget: budget > 0, model });
  const wanted = name?.replace(/\s+/g, ' ').trim() || definition.name;
  const unique = parent ? uniqueName(run, parent, wanted) : wanted;
  if (parent && (isolate ?? definition.isolation)) Object.assign(request, planWorktree(run, id, parent, start));
  const askedName = name?.trim() && unique !== wanted ? wanted : undefined;
  ledger.emit({
    type: 'agent.created',
    agent: id,
    name: unique,
    askedName,
    profile: profile.id,
    model,
    notify,
    ...request,
  });
  if (note) ledger.emit({ type: 'agent.note', agent: id, text: note });
  if (!parent && definition.isolation && !request.workspace) {
    const text = 'It leads the conversation, so it works in your folder: `isolation` holds only for a child.';
    ledger.emit({ type: 'agent.note', agent: id, text });
  }
  return id;
}

function uniqueName({ engineState }: RunContext, parent: string, wanted: string): string {
  const { childNames } = engineState.of(parent);
  const key = wanted.toLowerCase();
  let number = childNames.get(key);
  if (number === undefined) return wanted;
  while (childNames.has(`${key}-${number}`)) number++;
  childNames.set(key, number);
  return `${wanted}-${number}`;
}
