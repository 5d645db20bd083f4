import { ModelError } from '../models/errors';
import type { ModelReply } from '../models/models';
import type { ModelRequest } from '../models/provider';
import type { Activity } from '../protocol/events';
import { agentOf, ROOT } from '../protocol/state';
import type { Actor } from './engine';
import { isAbandoned, moveAgent, onModelChosen } from './model-switch';

interface Sending {
  inputTokens: number;
  streams: boolean;
}

/** One request, held while the run is paused or at its cap. A failure that every agent would meet pauses the run. */
export async function callModel(
  actor: Actor,
  request: Omit<ModelRequest, 'model'>,
  sending: Sending,
): Promise<ModelReply> {
  const { engine, id, signal } = actor;
  const { state, ledger, host } = engine;
  const agent = agentOf(state, id);

  for (;;) {
    if (state.summary.pause) show(actor, { kind: 'delayed', reason: 'paused' });
    await ledger.unpaused(signal);
    if (isAbandoned(state.summary, agent.model)) moveAgent(actor, agent.model, state.summary.model);
    const { model } = agent;
    const isOutdated = () => agent.model !== model || isAbandoned(state.summary, model);
    try {
      return await send(actor, { ...request, model }, sending, isOutdated);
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
        const wait =
          ledger.hold(signal) ?? spending.reserve(id, host.models.mostUsage(request.model, inputTokens), signal);
        isUnderWay = !wait;
        const reason = state.summary.pause ? 'paused' : 'near the cap';
        show(actor, wait ? { kind: 'delayed', reason } : { kind: 'model' });
        return wait;
      },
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

function show({ engine, id }: Actor, activity: Activity): void {
  engine.ledger.emit({ type: 'agent.activity', agent: id, activity });
}
