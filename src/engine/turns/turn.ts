import { ModelError } from '../../models/errors';
import type { ModelReply } from '../../models/models';
import type { ModelRequest } from '../../models/provider';
import type { Actor } from '../core/context';
import { contextTokens } from '../core/token-estimate';
import { compact, isNearWindow } from './compaction';
import type { ModelRequests } from './model-requests';

const MOST_COMPACTIONS = 3;

type Asking = Pick<ModelRequest, 'tools' | 'mustCall'>;

/** How the loop gets an agent's next reply. */
export type TakeTurn = (actor: Actor, asking: Asking) => Promise<ModelReply>;

/** Gets the agent's next reply into its history, compacting that first if it does not fit. */
export async function takeTurn(requests: ModelRequests, actor: Actor, asking: Asking): Promise<ModelReply> {
  const { engine, id, signal } = actor;
  const memory = engine.memory.of(id);
  if (isNearWindow(actor)) await compact(requests, actor);

  for (let compactions = 0; ; compactions++) {
    const request = {
      system: memory.profile.system,
      ...asking,
      stuckOn: memory.repeats.stuckOn,
      messages: memory.history,
    };
    try {
      const reply = await requests.call(actor, request, { inputTokens: contextTokens(memory), streams: true });
      const message = asking.tools.length > 0 ? reply.message : { ...reply.message, calls: [] };
      engine.ledger.emit({ type: 'agent.replied', agent: id, message, usage: reply.usage });
      if (reply.warning) engine.ledger.emit({ type: 'agent.note', agent: id, text: reply.warning });
      signal.throwIfAborted();
      return { ...reply, message };
    } catch (error) {
      const overflowed = error instanceof ModelError && error.kind === 'overflow';
      if (!overflowed || compactions === MOST_COMPACTIONS || !(await compact(requests, actor))) throw error;
    }
  }
}
