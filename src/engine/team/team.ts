import { untilAborted } from '../../protocol/abort';
import { Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { agentOf, isUnfinished } from '../../protocol/state';
import type { Letter, Team } from '../../tools/team';
import { checkMayWake } from '../changes/claims';
import type { Actor } from '../core/context';
import { escapeTags } from '../core/quoting';
import { searchAgents } from '../profiles/catalogue';
import type { Lifecycle } from '../supervisor/supervisor';
import { canDelegate, checkBudget, childNamed, choose, define, delegate } from './delegation';
import { roster } from './roster';

export function teamFor(supervisor: Lifecycle, actor: Actor): Team {
  const { engine } = actor;
  return {
    define: (definition) => define(actor, definition),
    choose: (delegation) => choose(engine, delegation),
    delegate: (delegation) => delegate(supervisor, actor, delegation),
    send: (letter) => send(supervisor, actor, letter),
    wait: () => wait(actor),
    writeTodos: (todos) => engine.ledger.emit({ type: 'todos.written', agent: actor.id, todos }),
    list: (search) =>
      search
        ? escapeTags(searchAgents(search, engine.host.project(), engine.state.definitions.values()))
        : roster(engine, actor.id),
    stop: (child) => stop(supervisor, actor, child),
  };
}

async function send(
  supervisor: Lifecycle,
  actor: Actor,
  { to, message, budget = 0, blocked }: Letter,
): Promise<ToolResult> {
  const { engine, id, signal } = actor;
  const { state } = engine;
  const { parent } = agentOf(state, id);
  const mail = { from: id, kind: 'message', text: message, urgent: true } as const;

  if (to.trim().toLowerCase() === 'parent' || to === parent) {
    if (!parent) throw new Refusal('You have no parent. Your reply goes to the user.');
    if (budget > 0) throw new Refusal('Budget goes only to children. Yours returns by itself when you end.');
    if (blocked) return { text: 'Sent. The reply will wake you.', ends: { status: 'blocked', text: message } };
    supervisor.post(parent, mail);
    return { text: 'Sent.' };
  }
  const child = childNamed(actor, to);
  if (blocked) throw new Refusal('blocked is only for a message to your parent. To wait for a child, call Wait.');
  for (let stop; (stop = supervisor.pendingStop(child.id));) await untilAborted(stop, signal);
  signal.throwIfAborted();
  if (budget > 0) {
    if (!canDelegate(engine, child.id))
      throw new Refusal(`${child.name} was created without a budget, so it cannot delegate.`);
    checkBudget(engine, id, budget);
    checkMayWake(engine, child.id);
    engine.ledger.emit({ type: 'budget.moved', from: id, to: child.id, amount: budget });
  }
  const text = budget > 0 ? `${message}\n\nYour agent budget is now ${child.budgetLeft}.` : message;
  supervisor.wake(child.id, { ...mail, text });
  return { text: `Sent to ${child.name} (${child.id}). Its result arrives as a message.` };
}

function wait({ engine, id }: Actor): ToolResult {
  const hasNews = engine.memory.of(id).inbox.some((mail) => mail.kind !== 'notice');
  if (hasNews || agentOf(engine.state, id).activeBelow > 0) return { text: 'Waited.', waits: true };
  throw new Refusal('Nobody below you is working, so there is nothing to wait for. Go on, or give your final report.');
}

async function stop(supervisor: Lifecycle, actor: Actor, wanted: string): Promise<string> {
  const child = childNamed(actor, wanted);
  const wasUnfinished = isUnfinished(child.status);
  await untilAborted(supervisor.stop(child.id, { status: 'stopped', text: 'Stopped by its parent.' }), actor.signal);
  return wasUnfinished ? `Stopped ${child.name} (${child.id}).` : `${child.name} had already ended (${child.status}).`;
}
