import { untilAborted } from '../protocol/abort';
import { Refusal } from '../protocol/errors';
import type { ToolResult } from '../protocol/events';
import { agentOf, isUnfinished } from '../protocol/state';
import type { Letter, Team } from '../tools/team';
import { searchAgents } from './catalogue';
import { checkMayWake } from './claims';
import { canDelegate, checkBudget, childNamed, choose, define, delegate } from './delegation';
import type { Actor } from './engine';
import { escapeTags } from './quoting';
import { roster } from './roster';

const NOBODY_TO_ASK = 'There is nobody to ask. Assume the most sensible answer, and say so in your report.';

export function teamFor(actor: Actor): Team {
  const { engine } = actor;
  return {
    define: (definition) => define(actor, definition),
    choose: (delegation) => choose(engine, delegation),
    delegate: (delegation) => delegate(actor, delegation),
    send: (letter) => send(actor, letter),
    wait: () => wait(actor),
    writeTodos: (todos) => engine.ledger.emit({ type: 'todos.written', agent: actor.id, todos }),
    list: (search) =>
      search
        ? escapeTags(searchAgents(search, engine.host.project(), engine.state.definitions.values()))
        : roster(engine, actor.id),
    stop: (child) => stop(actor, child),
    async askUser(question, options) {
      if (!engine.host.attended) return NOBODY_TO_ASK;
      const answer = await engine.prompts.ask(actor, { kind: 'question', question, options });
      return answer.kind === 'reply'
        ? answer.text
        : 'The user did not answer. Assume the most sensible answer, and say so.';
    },
  };
}

async function send(actor: Actor, { to, message, budget = 0, blocked }: Letter): Promise<ToolResult> {
  const { engine, id, signal } = actor;
  const { lifecycle, state } = engine;
  const { parent } = agentOf(state, id);
  const mail = { from: id, kind: 'message', text: message, urgent: true } as const;

  if (to.trim().toLowerCase() === 'parent' || to === parent) {
    if (!parent) throw new Refusal('You have no parent. Your reply goes to the user.');
    if (budget > 0) throw new Refusal('Budget goes only to children. Yours returns by itself when you end.');
    if (blocked) return { text: 'Sent. The reply will wake you.', ends: { status: 'blocked', text: message } };
    lifecycle.post(parent, mail);
    return { text: 'Sent.' };
  }
  const child = childNamed(actor, to);
  if (blocked) throw new Refusal('blocked is only for a message to your parent. To wait for a child, call Wait.');
  for (let stop; (stop = lifecycle.pendingStop(child.id));) await untilAborted(stop, signal);
  signal.throwIfAborted();
  if (budget > 0) {
    if (!canDelegate(engine, child.id))
      throw new Refusal(`${child.name} was created without a budget, so it cannot delegate.`);
    checkBudget(engine, id, budget);
    checkMayWake(engine, child.id);
    engine.ledger.emit({ type: 'budget.moved', from: id, to: child.id, amount: budget });
  }
  const text = budget > 0 ? `${message}\n\nYour agent budget is now ${child.budgetLeft}.` : message;
  lifecycle.wake(child.id, { ...mail, text });
  return { text: `Sent to ${child.name} (${child.id}). Its result arrives as a message.` };
}

function wait({ engine, id }: Actor): ToolResult {
  const hasNews = engine.memory.of(id).inbox.some((mail) => mail.kind !== 'notice');
  if (hasNews || agentOf(engine.state, id).activeBelow > 0) return { text: 'Waited.', waits: true };
  throw new Refusal('Nobody below you is working, so there is nothing to wait for. Go on, or give your final report.');
}

async function stop(actor: Actor, wanted: string): Promise<string> {
  const child = childNamed(actor, wanted);
  const wasUnfinished = isUnfinished(child.status);
  await untilAborted(
    actor.engine.lifecycle.stop(child.id, { status: 'stopped', text: 'Stopped by its parent.' }),
    actor.signal,
  );
  return wasUnfinished ? `Stopped ${child.name} (${child.id}).` : `${child.name} had already ended (${child.status}).`;
}
