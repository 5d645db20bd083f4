import type { AgentDefinition } from '../../protocol/definition';
import { NO_MODEL, Refusal } from '../../protocol/errors';
import { agentOf } from '../../protocol/state';
import type { RunContext } from '../core/context';
import type { Host } from '../core/host';

// Starting a run, creating an agent and switching the root's definition ask for a model only here.

/** The model of a new run: the one requested, or else the configured one. Throws a `Refusal` if it cannot be used. */
export function modelForRun(host: Host, requested: string | undefined): string {
  const model = requested ?? host.project().config.model;
  if (!model) throw new Refusal(`${NO_MODEL} Set \`model\` in ~/.swarm/config.yaml, or pass --model PROVIDER/NAME.`);
  host.models.check(model);
  return model;
}

/** The model that a definition names, or else the parent's, or the run's for the root. `note` explains a fallback. */
export function modelForAgent(
  { host, state }: RunContext,
  definition: AgentDefinition,
  parent?: string,
): { model: string; note?: string } {
  const runModel = state.summary.model;
  return host.models.resolve(definition.model, parent ? agentOf(state, parent).model : runModel, runModel);
}
