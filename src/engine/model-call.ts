import { ModelError } from '../models/errors';
import type { ModelReply } from '../models/models';
import type { ModelRequest } from '../models/provider';
import type { Activity } from '../protocol/events';
import { agentOf, ROOT } from '../protocol/state';
import type { Actor } from './engine';

/** One request, held while the run is paused or at its cap. A failure that every agent would meet pauses the run. */
export async function callModel(
  { engine, id, signal }: Actor,
  request: Omit<ModelRequest, 'model'>,
  { inputTokens, streams }: { inputTokens: number; streams: boolean },
): Promise<ModelReply> {
  const { ledger, host, spending } = engine;
  const show = (activity: Activity) => ledger.emit({ type: 'agent.activity', agent: id, activity });
  const agent = agentOf(engine.state, id);

  for (;;) {
    // Read after a pause, in which the user may have chosen another.
    if (engine.state.summary.pause) show({ kind: 'delayed', reason: 'paused' });
    await ledger.unpaused(signal);
    const { model } = agent;
    try {
      return await host.models.call(
        { ...request, model },
        {
          signal,
          urgent: id === ROOT,
          onText: (text) => streams && ledger.stream({ type: 'text.streamed', agent: id, text }),
          onRestart: () => ledger.stream({ type: 'text.streamed', agent: id, text: '', restart: true }),
          onDelay: (reason, until) => show({ kind: 'delayed', reason, until }),
          admit() {
            // Prices load on first use, and are ready only by now.
            const most = host.models.price(model, inputTokens, host.models.facts(model).maxOutputTokens);
            const wait = ledger.hold(signal) ?? spending.reserve(id, most, signal);
            show(
              wait
                ? { kind: 'delayed', reason: engine.state.summary.pause ? 'paused' : 'near the cap' }
                : { kind: 'model' },
            );
            return wait;
          },
          onAttemptEnd(wasted) {
            if (wasted) ledger.emit({ type: 'agent.spent', agent: id, usage: wasted });
            spending.releaseSoon(id);
          },
        },
      );
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ModelError && error.pausesRun)) throw error;
      ledger.stream({ type: 'text.streamed', agent: id, text: '', restart: true });
      if (agent.model === model) ledger.pause({ cause: 'provider', message: error.message, failure: error.kind });
    }
  }
}
