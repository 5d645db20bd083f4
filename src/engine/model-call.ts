import { ModelError } from '../models/errors';
import type { ModelReply } from '../models/models';
import type { ModelRequest } from '../models/provider';
import type { Activity } from '../protocol/events';
import { agentOf, ROOT } from '../protocol/state';
import type { Actor } from './engine';
import type { AgentMemory } from './memory';
import { isAbandoned, moveAgent, onModelChosen } from './model-switch';
import { maskEarlierHistory } from './secrets/earlier-history';

interface Sending {
  inputTokens: number;
  streams: boolean;
}

/** The omissions that each agent's log has been told of. */
const noted = new WeakMap<AgentMemory, Set<string>>();

/** One request, held while the run is paused or at its cap. A failure that every agent would meet pauses the run. */
export async function callModel(
  actor: Actor,
  given: Omit<ModelRequest, 'model'>,
  sending: Sending,
): Promise<ModelReply> {
  const { engine, id, signal } = actor;
  const { state, ledger, host } = engine;
  const agent = agentOf(state, id);
  const request = maskEarlierHistory(actor, given);
  const conversation = `${engine.paths.id}/${id}`;
  const mayWait = request.tools.some(({ name }) => name === 'DelegateTask');

  for (;;) {
    if (state.summary.pause) show(actor, { kind: 'delayed', reason: 'paused' });
    await ledger.unpaused(signal);
    if (isAbandoned(state.summary, agent.model)) moveAgent(actor, agent.model, state.summary.model);
    const { model } = agent;
    const isOutdated = () => agent.model !== model || isAbandoned(state.summary, model);
    try {
      await host.models.learn(model, signal);
      if (isOutdated()) continue;
      const reply = await send(actor, { ...request, model, conversation, mayWait }, sending, isOutdated);
      engine.spending.replied(id, reply.truncated);
      noteOnce(actor, reply.omissions ?? []);
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      if (isOutdated()) continue;
      if (!(error instanceof ModelError && error.pausesRun)) throw error;
      const { model: runModel } = state.summary;
      const fallback = error.kind === 'model' ? host.models.resolve(model, runModel, runModel).model : model;
      if (fallback !== model) moveAgent(actor, model, fallback);
      else ledger.pause({ cause: 'provider', message: error.message, failure: error.kind, model });
    }
  }
}

/** Gives up its place in any queue once it is outdated. An attempt under way is paid for, so that may finish. */
async function send(
  actor: Actor,
  request: ModelRequest,
  { inputTokens, streams }: Sending,
  isOutdated: () => boolean,
): Promise<ModelReply> {
  const { engine, id } = actor;
  const { ledger, host, spending, state } = engine;
  const controller = new AbortController();
  const { signal } = controller;
  const stop = () => controller.abort(actor.signal.reason);
  let isUnderWay = false;
  const leaveIfOutdated = () => !isUnderWay && isOutdated() && controller.abort();
  const unwatch = onModelChosen(engine, leaveIfOutdated);
  actor.signal.addEventListener('abort', stop);
  if (actor.signal.aborted) stop();
  try {
    return await host.models.call(request, {
      signal,
      urgent: id === ROOT,
      onText: (text) => streams && ledger.stream({ type: 'text.streamed', agent: id, text }),
      onRestart: () => ledger.stream({ type: 'text.streamed', agent: id, text: '', restart: true }),
      onDelay: (reason, until) => show(actor, { kind: 'delayed', reason, until }),
      admit() {
        // Prices load on first use, and are ready only by now.
        const worst = (rationed: boolean) =>
          host.models.mostUsage(request.model, inputTokens, { rationed, mayWait: request.mayWait });
        const wait = ledger.hold(signal) ?? spending.reserve(id, { least: worst(true), most: worst(false) }, signal);
        isUnderWay = !wait;
        const reason = state.summary.pause ? 'paused' : 'near the cap';
        show(actor, wait ? { kind: 'delayed', reason } : { kind: 'model' });
        return wait;
      },
      outputLimit: () => spending.outputLimit(id),
      onAttemptEnd(wasted) {
        if (wasted) ledger.emit({ type: 'agent.spent', agent: id, usage: wasted });
        spending.releaseSoon(id);
        isUnderWay = false;
        leaveIfOutdated();
      },
    });
  } finally {
    unwatch();
    actor.signal.removeEventListener('abort', stop);
  }
}

function noteOnce({ engine, id }: Actor, notes: string[]): void {
  const memory = engine.memory.of(id);
  for (const text of notes) {
    const known = noted.get(memory) ?? new Set();
    if (!known.has(text)) engine.ledger.emit({ type: 'agent.note', agent: id, text });
    noted.set(memory, known.add(text));
  }
}

function show({ engine, id }: Actor, activity: Activity): void {
  engine.ledger.emit({ type: 'agent.activity', agent: id, activity });
}
