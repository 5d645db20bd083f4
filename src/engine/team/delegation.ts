import { findAgent } from '../../definitions/addressing';
import type { AgentDefinition } from '../../protocol/definition';
import { Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { agentOf, childrenOf, isActive, type AgentState } from '../../protocol/state';
import type { Delegation } from '../../tools/team';
import { claimForChild } from '../changes/claims';
import { recordOf, type AgentContext, type RunContext } from '../core/context';
import { markQuoted, oneLine } from '../core/quoting';
import { predecessorsOf } from '../core/start-order';
import { sendNotice } from '../mail/mail';
import { asReadOnly } from '../profiles/read-only';
import type { Supervisor } from '../supervisor/supervisor';
import { readWorktreeBase, type WorktreeBase } from '../worktrees/worktrees';

const CORE_ROLES = ['coordinator', 'lead', 'specialist'];
const MOST_NAMED = 20;

export function canDelegate({ engineState }: RunContext, id: string): boolean {
  return engineState.of(id).profile.tools.some((tool) => tool.name === 'DelegateTask');
}

export function define({ run, id }: AgentContext, given: AgentDefinition): void {
  const { state, ledger, host } = run;
  const definition = { ...given, prompt: markQuoted(given.prompt) };
  const taken = findAgent(definition.name, host.project(), state.definitions);
  if (JSON.stringify(taken) === JSON.stringify(definition)) return;
  if (taken && (taken.source !== 'built-in' || CORE_ROLES.includes(taken.name))) {
    throw new Refusal(`An agent named ${taken.name} already exists. Delegate to it, or choose another name.`);
  }
  ledger.emit({ type: 'definition.created', agent: id, definition });
  for (const other of state.agents.keys()) {
    if (other === id || !canDelegate(run, other)) continue;
    sendNotice(run, other, `A new agent can be delegated to. ${definition.name}: ${oneLine(definition.description)}`);
  }
}

export function choose({ host, state }: RunContext, { agent, budget = 0 }: Delegation): AgentDefinition {
  const name = agent?.trim() || (budget > 0 ? 'lead' : 'specialist');
  const definition = findAgent(name, host.project(), state.definitions);
  if (!definition) {
    throw new Refusal(
      `There is no agent ${name}. Make it first with DefineSubagent, find another with ListAgents, or leave agent out.`,
    );
  }
  if (definition.mode === 'primary')
    throw new Refusal(`${name} is a primary agent: it only leads the user's conversation.`);
  return definition;
}

export function delegate(
  supervisor: Supervisor,
  context: AgentContext,
  delegation: Delegation,
): ToolResult | Promise<ToolResult> {
  const { run, id, signal } = context;
  const chosen = choose(run, delegation);
  const isReadOnly = delegation.readonly || recordOf(context).profile.definition.readOnly;
  if (isReadOnly && delegation.files?.length)
    throw new Refusal('`files` are what an agent may write, and this one is read-only. Name them in the task.');
  const definition = isReadOnly ? asReadOnly(chosen) : chosen;
  if (!(delegation.isolation ?? definition.isolation)) return startChild(supervisor, context, delegation, definition);
  checkBudget(run, id, 1 + budgetFor(definition, delegation));
  // A child that comes after others starts from what they leave.
  return readWorktreeBase(context, Boolean(delegation.after?.length)).then((worktreeBase) => {
    signal.throwIfAborted();
    return startChild(supervisor, context, delegation, definition, worktreeBase);
  });
}

function budgetFor({ tools }: AgentDefinition, { budget = 0 }: Delegation): number {
  return tools.includes('DelegateTask') ? budget : 0;
}

function startChild(
  supervisor: Supervisor,
  context: AgentContext,
  delegation: Delegation,
  definition: AgentDefinition,
  worktreeBase?: WorktreeBase,
): ToolResult {
  const { run, id } = context;
  const { task, done_when, name, notify, files } = delegation;
  const isolate = Boolean(delegation.isolation ?? definition.isolation);
  const after = [...new Set(delegation.after?.map((sibling) => predecessorNamed(context, sibling)))];
  const budget = budgetFor(definition, delegation);
  checkBudget(run, id, 1 + budget);
  const child = supervisor.spawn({
    parent: id,
    definition,
    name,
    notify,
    budget,
    counted: true,
    files: files?.length ? claimForChild(run, id, files, isolate, after) : undefined,
    after: after.length > 0 ? after : undefined,
    isolate,
    worktreeBase,
    task: { from: id, kind: 'task', text: done_when ? `${task}\n\nDone when: ${done_when}` : task, urgent: true },
  });
  const kept = delegation.budget && !budget ? ' It cannot delegate, so it got no budget.' : '';
  const left = agentOf(run.state, id).budgetLeft;
  const made = agentOf(run.state, child);
  const who = `${made.name} (${child})`;
  const first = predecessorsOf(run.state, made).map((sibling) => sibling.name);
  const news = made.after ? `${who} starts after ${first.join(', ')}.` : `Started ${who}.`;
  const next = run.engineState.of(id).openCalls.length > 1 ? '' : ' Call Wait, unless there is other work to hand out.';
  return {
    text: `${news}${kept}${definition.readOnly ? ' It is read-only.' : ''} Your budget: ${left} left.${next}`,
    child,
  };
}

export function checkBudget({ state }: RunContext, id: string, cost: number): void {
  const { budgetLeft, parent } = agentOf(state, id);
  if (cost <= budgetLeft) return;
  const idle = childrenOf(state, id).filter((child) => !isActive(child.status));
  const named = idle.slice(0, MOST_NAMED).map((child) => `${child.name} (${child.id})`);
  throw new Refusal(
    [
      `Out of budget: this needs ${cost}, and you have ${budgetLeft} left.`,
      idle.length > 0
        ? `Idle children take more work through SendMessage, for free: ${named.join(', ')}.`
        : 'No child is idle yet.',
      `Otherwise ask ${parent ? 'your parent' : 'the user'} for more.`,
    ].join(' '),
  );
}

/** The id of a child that `after` names. A reply that starts both children cannot know that the first was renamed. */
function predecessorNamed(context: AgentContext, wanted: string): string {
  const namesake = recordOf(context).renamedChildren.get(wanted.trim().toLowerCase());
  return namesake ?? childNamed(context, wanted, '`after` takes only children that you have delegated to already').id;
}

export function childNamed(
  { run, id }: AgentContext,
  wanted: string,
  rule = 'You can reach only "parent" and your children',
): AgentState {
  const children = childrenOf(run.state, id);
  const key = wanted.trim().toLowerCase();
  const child = children.find((one) => one.id === key) ?? children.find((one) => one.name.toLowerCase() === key);
  if (child) return child;
  const names = children.slice(0, 50).map((one) => `${one.name} (${one.id})`);
  throw new Refusal(`${wanted} is not your child. ${rule}: ${names.join(', ') || 'none'}.`);
}
