import { setImmediate as breathe } from 'node:timers/promises';
import type { Ending } from '../protocol/events';
import { agentOf } from '../protocol/state';
import type { Actor, Engine } from './engine';
import { executeCall } from './execute';
import { beforeDone, beforeWork } from './isolation';
import { deliverMail, fromSwarm } from './mail';
import type { AgentMemory } from './memory';
import { takeTurn } from './turn';

const DEFAULT_MAX_TURNS = 200;
/** Most calls never wait, so a reply with hundreds of them would hold up the whole process. */
const CALLS_AT_A_STRETCH = 20;

/** What an agent that has finished its turn does next. */
export function afterAnswer({ state, memory }: Engine, id: string): 'continue' | 'wait' | 'done' {
  const { activeChildren, activeBelow } = agentOf(state, id);
  const { inbox } = memory.of(id);
  if (inbox.some((mail) => mail.urgent)) return 'continue';
  if (activeChildren > 0) return 'wait';
  if (inbox.some((mail) => mail.kind !== 'notice')) return 'continue';
  return activeBelow > 0 ? 'wait' : 'done';
}

/**
 * Runs an agent until it waits or ends. Each step is read from the agent's memory, so the same loop starts it, wakes
 * it and resumes it. `settle` is called in the same tick as the check that led to it, so no mail can slip between.
 */
export async function runAgent(actor: Actor, settle: (outcome: Ending | 'wait') => void): Promise<void> {
  const { engine, id, signal } = actor;
  const memory = engine.memory.of(id);
  const maxTurns = memory.profile.definition.maxTurns ?? DEFAULT_MAX_TURNS;
  let nudged = false;
  let steps = 0;

  for (;;) {
    signal.throwIfAborted();
    const [call] = memory.openCalls;
    const step = beforeWork(actor) ?? (call && executeCall(actor, call));
    if (step) {
      await step;
      if (++steps % CALLS_AT_A_STRETCH === 0) await breathe();
      continue;
    }
    if (memory.pendingEnd?.status === 'limit') return settle(await lastWords(actor, memory.pendingEnd.text));
    if (memory.pendingEnd) return settle(memory.pendingEnd);

    if (asksToWait(memory) && afterAnswer(engine, id) === 'wait') return settle('wait');

    const last = memory.history.at(-1);
    if (last?.role === 'assistant') {
      const next = afterAnswer(engine, id);
      if (next === 'wait') return settle('wait');
      if (next === 'done' && last.text.trim()) {
        const answer: Ending = { status: 'done', text: last.text };
        const merge = beforeDone(actor, answer);
        const ending = merge ? await merge : answer;
        // Mail may have come during the merge.
        if (ending.status !== 'done' || afterAnswer(engine, id) === 'done') return settle(ending);
        continue;
      }
      if (next === 'done' && nudged) return settle({ status: 'failed', text: 'The model gave an empty reply twice.' });
      if (next === 'done') tell(actor, 'Your reply was empty. Go on with the task, or give your final report.');
      nudged = next === 'done';
    } else nudged = false;
    if (memory.turns >= maxTurns) return settle(await lastWords(actor, `It used all of its ${maxTurns} turns.`));

    deliverMail(engine, id);
    const { message, truncated } = await takeTurn(actor, memory.profile.tools);
    if (truncated && message.calls.length === 0) {
      return settle(await lastWords(actor, "Its reply ran past the model's output limit."));
    }
  }
}

/** A call that failed beside `Wait` is worth a request: a delegation may not have happened. */
function asksToWait({ waits, history }: AgentMemory): boolean {
  const results = waits ? history.slice(history.findLastIndex(({ role }) => role === 'assistant')) : [];
  return waits && !results.some((message) => message.role === 'tool' && message.isError);
}

/** One more call, without tools, so that the parent learns what exists. */
async function lastWords(actor: Actor, reason: string): Promise<Ending> {
  await actor.engine.lifecycle.stopChildren(actor);
  tell(actor, `Your work is being ended. ${reason} Call no tools. Say briefly what is finished and what is not.`);
  deliverMail(actor.engine, actor.id);
  const { message } = await takeTurn(actor, []);
  return { status: 'limit', text: `${reason}\n\n${message.text}`.trim() };
}

function tell({ engine, id }: Actor, text: string): void {
  engine.ledger.emit({ type: 'mail.sent', agent: id, mail: fromSwarm(text, true) });
}
