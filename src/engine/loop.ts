import { setImmediate as breathe } from 'node:timers/promises';
import type { Ending } from '../protocol/events';
import { agentOf } from '../protocol/state';
import { beforeBriefing } from './before-briefing';
import type { Actor, Engine } from './engine';
import { executeCall, pauseOf } from './execute';
import { beforeDone, beforeWork } from './isolation';
import { Lapses, type Reply } from './lapses';
import { deliverMail, fromSwarm } from './mail';
import type { AgentMemory } from './memory';
import { wholeReport } from './report';
import { shownTools } from './small-models';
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
  const lapses = new Lapses();
  let fresh = replyLeftUnjudged(memory);
  let steps = 0;
  if (memory.history.length === 0) await beforeBriefing(actor);

  for (;;) {
    signal.throwIfAborted();
    const lapse = fresh && lapses.judge(fresh, memory.profile.tools, afterAnswer(engine, id) === 'done');
    fresh = undefined;
    if (lapse && lapses.isTooMany(lapse)) {
      return settle(lapse.ending.status === 'limit' ? await lastWords(actor, lapse.ending.text) : lapse.ending);
    }
    if (lapse) tell(actor, lapse.advice);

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
        const answer: Ending = { status: 'done', text: wholeReport(engine, id, last.text) };
        const merge = beforeDone(actor, answer);
        const ending = merge ? await merge : answer;
        // Mail may have come during the merge.
        if (ending.status !== 'done' || afterAnswer(engine, id) === 'done') return settle(ending);
        continue;
      }
    }
    if (memory.turns >= maxTurns) return settle(await lastWords(actor, `It used all of its ${maxTurns} turns.`));

    // What the user says during a pause goes with the first request after it.
    while (engine.state.summary.pause) await pauseOf(actor);
    deliverMail(engine, id);
    fresh = await takeTurn(actor, { tools: shownTools(engine, memory), mustCall: lapses.mustCall });
  }
}

/** A run can be interrupted between a reply and what the engine makes of it. */
function replyLeftUnjudged({ history, inbox }: AgentMemory): Reply | undefined {
  const message = history.at(-1);
  return message?.role === 'assistant' && inbox.length === 0 ? { message, truncated: false } : undefined;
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
  const { message } = await takeTurn(actor, { tools: [] });
  return { status: 'limit', text: `${reason}\n\n${message.text}`.trim() };
}

function tell({ engine, id }: Actor, text: string): void {
  engine.ledger.emit({ type: 'mail.sent', agent: id, mail: fromSwarm(text, true) });
}
