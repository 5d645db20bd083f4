import type { EventBody } from '../../protocol/events';
import { isMap } from '../../protocol/is-map';
import type { Secrets } from './secrets';

/** The fields, at any depth, that hold text to be read. Ids, paths and digests must stay as they are. */
const PROSE = new Set([
  ...['text', 'summary', 'goal', 'message', 'problem', 'diff', 'command', 'label', 'todos'],
  ...['target', 'question', 'options', 'reason', 'system', 'prompt', 'description'],
]);
/** A provider signs its reasoning, and a call must run as it was made. Both come from the model. */
const VERBATIM = new Set(['reasoning', 'calls', 'images', 'rules']);

/** The event as it may be stored, and read by a model. */
export function maskEvent(event: EventBody, secrets: Secrets): EventBody {
  if (secrets.isEmpty) return event;
  const agent = event.type === 'prompt.opened' ? event.prompt.agent : 'agent' in event ? event.agent : undefined;
  const visit = (value: unknown, key: string): unknown => {
    if (typeof value === 'string') return PROSE.has(key) ? secrets.mask(value, agent) : value;
    if (VERBATIM.has(key)) return value;
    if (Array.isArray(value)) return value.map((item) => visit(item, key));
    if (!isMap(value)) return value;
    const fields = Object.entries(value);
    const keyOf = (name: string) => (key === 'todos' && name === 'content' ? key : name);
    return Object.fromEntries(fields.map(([name, field]) => [name, visit(field, keyOf(name))]));
  };
  return visit(event, '') as EventBody;
}
