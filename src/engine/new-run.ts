import { findAgent, interpret, whyBroken } from '../definitions/addressing';
import type { AgentDefinition } from '../protocol/definition';
import { untilAborted } from '../protocol/abort';
import { Refusal } from '../protocol/errors';
import type { Attached, Caps, Driver, EventBody } from '../protocol/events';
import type { Mode } from '../protocol/rules';
import { statedBudget } from '../protocol/stated-budget';
import type { Host } from './core/host';
import { checkModelTakes, readAttachments } from './mail/attachments';
import { fromUser, withAttached } from './mail/mail';
import { modelForRun } from './profiles/agent-model';
import type { SpawnRequest } from './supervisor/spawn';

/** A request to start a run. Fields that are left out come from the configuration. */
export interface NewRun {
  /** From `newRunId`, for a host that must name the run before it starts. */
  id?: string;
  /** The task as typed. A leading `@name` or `/name` beats `agent`, and "agent budget N" beats `budget`. */
  task: string;
  /**
   * The root agent. With a definition, the task is not searched for a name or a budget: it may be a stranger's text.
   */
  agent?: string | AgentDefinition;
  budget?: number;
  mode?: Mode;
  model?: string;
  caps?: Caps;
  /** The command that must pass before the root is done. An empty one lifts the configured check. */
  check?: string;
  /** Nothing but design documents is written until the user approves the root's plan. */
  plan?: boolean;
  attachments?: (string | Attached)[];
  /** What lists show in place of the task. */
  title?: string;
  /** A checkout to work in, other than the main folder. A real path. */
  workspace?: string;
  /** The client that takes the run's result. */
  drivenBy?: Driver;
  /** Events to journal before the root's first request, as a rerun has. */
  opening?: EventBody[];
}

/** As `planRun`, with the request's attachments read, and checked against the root's model. */
export async function planWithAttachments(host: Host, request: NewRun) {
  const attached = await readAttachments(host, request.attachments);
  const plan = planRun(host, request, attached);
  if (attached.length === 0) return plan;
  const runModel = plan.settings.model;
  const checking = checkModelTakes(
    host,
    host.models.resolve(plan.root.definition.model, runModel, runModel).model,
    attached,
  );
  await (host.signal ? untilAborted(checking, host.signal) : checking);
  return plan;
}

/** Checks a request before anything is stored, and returns the root agent and the run's settings. */
export function planRun(host: Host, request: NewRun, attached: Attached[] = []) {
  const project = host.project();
  const { config } = project;
  if (!request.task.trim()) throw new Refusal('Say what the swarm should do.');
  const model = modelForRun(host, request.model);

  const literal = typeof request.agent === 'object';
  const addressed = literal
    ? ({ kind: 'plain', text: request.task } as const)
    : interpret(request.task, project, new Map());
  const budget = (literal ? undefined : statedBudget(request.task)) ?? request.budget ?? config.budget;
  const wanted =
    addressed.kind === 'plain' ? (request.agent ?? (budget > 0 ? 'coordinator' : 'build')) : addressed.agent;
  const definition = typeof wanted === 'object' ? wanted : findAgent(wanted, project, new Map());
  if (!definition) {
    const name = wanted as string;
    throw new Refusal(whyBroken('@', name, project) ?? `There is no agent ${name}. \`swarm agents\` lists them.`);
  }

  const task = withAttached(fromUser('task', addressed), attached);
  // A client judges its own runs: the backlog has a check of its own.
  const check = (request.check ?? (request.drivenBy ? undefined : config.check))?.trim() || undefined;
  const root: SpawnRequest = { check, definition, budget, counted: false, task, workspace: request.workspace };
  const caps = request.caps ?? { cost: config.max_cost, tokens: config.max_tokens };
  return {
    root,
    opening: request.opening ?? [],
    settings: {
      goal: request.title ?? request.task,
      model,
      mode: request.mode ?? config.mode,
      caps,
      drivenBy: request.drivenBy,
      plan: request.plan || undefined,
    },
  };
}
