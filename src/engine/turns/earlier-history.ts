import type { ModelRequest } from '../../models/provider';
import type { AgentRecord } from '../core/agent-record';
import type { AgentContext } from '../core/context';

type Request = Omit<ModelRequest, 'model'>;
type Message = Request['messages'][number];

/** Whether an agent's history held a secret at its first request in this process. Later events are masked as they come. */
const holdsSecret = new WeakMap<AgentRecord, boolean>();

/** A resumed journal may have been written before a value was known to be secret. */
export function maskEarlierHistory({ run, id }: AgentContext, request: Request): Request {
  const record = run.engineState.of(id);
  const mask = (text: string) => run.secrets.mask(text, id);
  if (!holdsSecret.has(record)) {
    const texts = [request.system, ...record.history.flatMap(textsOf)];
    const holds = !run.secrets.isEmpty && texts.some((text) => mask(text) !== text);
    holdsSecret.set(record, holds);
    // Providers bind reasoning to the exact history before it.
    for (const message of holds ? [...record.history, ...request.messages] : []) {
      if (message.role === 'assistant') message.reasoning = undefined;
    }
  }
  if (!holdsSecret.get(record)) return request;
  const messages = request.messages.map((message): Message => {
    const text = mask(message.text);
    if (message.role !== 'assistant') return { ...message, text };
    return { ...message, text, calls: message.calls.map((call) => ({ ...call, arguments: mask(call.arguments) })) };
  });
  return { ...request, system: mask(request.system), messages };
}

function textsOf(message: Message): string[] {
  return [message.text, ...(message.role === 'assistant' ? message.calls.map((call) => call.arguments) : [])];
}
