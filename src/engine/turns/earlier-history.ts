import type { ModelRequest } from '../../models/provider';
import type { AgentContext } from '../core/context';

type Request = Omit<ModelRequest, 'model'>;
type Message = Request['messages'][number];

/** Masks secrets in a resumed history, which may have been journalled before a value was known to be secret. */
export class EarlierHistoryMasker {
  /** By agent, whether its history held a secret at its first request. Later events are masked as they come. */
  private readonly holdsSecret = new Map<string, boolean>();

  mask({ run, id }: AgentContext, request: Request): Request {
    const record = run.engineState.of(id);
    const mask = (text: string) => run.secrets.mask(text, id);
    if (!this.holdsSecret.has(id)) {
      const texts = [request.system, ...record.history.flatMap(textsOf)];
      const holds = !run.secrets.isEmpty && texts.some((text) => mask(text) !== text);
      this.holdsSecret.set(id, holds);
      // Providers bind reasoning to the exact history before it.
      for (const message of holds ? [...record.history, ...request.messages] : []) {
        if (message.role === 'assistant') message.reasoning = undefined;
      }
    }
    if (!this.holdsSecret.get(id)) return request;
    const messages = request.messages.map((message): Message => {
      const text = mask(message.text);
      if (message.role !== 'assistant') return { ...message, text };
      return { ...message, text, calls: message.calls.map((call) => ({ ...call, arguments: mask(call.arguments) })) };
    });
    return { ...request, system: mask(request.system), messages };
  }
}

function textsOf(message: Message): string[] {
  return [message.text, ...(message.role === 'assistant' ? message.calls.map((call) => call.arguments) : [])];
}
