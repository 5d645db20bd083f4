import { eventsFor, type Said } from '../replies';
import { gatewayTo, json, serve, stream } from '../wire';
import { RULES } from './request-rules';

export const MODELS = Object.keys(RULES);

/** A server that refuses what the model's provider would, and otherwise says what `reply` gives for its nth answer. */
export async function strictServer(model: string, reply: (answered: number, body) => Said = () => ({ text: 'Hi' })) {
  const refusals: string[] = [];
  const accepted = [];
  const server = await serve((response, seen) => {
    if (!seen.body) return json(200, { data: [] })(response, seen);
    const message = RULES[model](seen.body);
    if (!message) return stream(...eventsFor(model, reply(accepted.push(seen.body) - 1, seen.body)))(response, seen);
    refusals.push(message);
    return json(400, { type: 'error', error: { type: 'invalid_request_error', message } })(response, seen);
  });
  return { ...server, ...gatewayTo(server.url, model), refusals, accepted };
}

export const toolsIn = (body) => (body.tools ?? []).map((tool) => tool.function ?? tool);
