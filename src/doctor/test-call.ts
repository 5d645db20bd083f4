import { rootDefinition, rootProfile, type Host } from '../engine';
import { splitModel } from '../models/endpoint';
import { ModelError } from '../models/errors';
import { Gateway, type GatewayOptions } from '../models/gateway';
import { LONE_CALL } from '../models/lone-call';
import type { ModelReply } from '../models/models';
import type { ModelRequest } from '../models/provider';
import type { ProviderSettings } from '../models/settings';
import type { Connection } from '../models/setup';
import { Refusal } from '../protocol/errors';
import type { Tool } from '../tools/tool';
import type { Setup } from './setup';

const TASK = 'This is a connection test. Reply with OK, and call no tool.';
/** The time limit for a reply that never ends. The gateway itself ends one that stalls. */
const LONGEST_SECONDS = 360;

/**
 * Sends a model what a coordinator's first request holds, through a gateway as a run does. A call in the reply is not
 * run. Throws a `Refusal` that says what to do.
 */
export async function testModel(setup: Setup, model: string, mcpTools: readonly Tool[] = []): Promise<ModelReply> {
  const request = { task: TASK, agent: 'coordinator', model };
  const definition = rootDefinition({ ...setup, models: new Gateway(setup.gateway) }, request);
  // The user is waiting, so an outage is reported rather than sat out.
  const models = new Gateway(withProvider(setup.gateway, splitModel(model)[0], { outage_seconds: 0 }));
  const host = { ...setup, models };
  // A model with a small window gets fewer tools.
  await models.learn(model, setup.signal);
  const { system, tools } = rootProfile(host, definition, model, mcpTools);
  const messages = [{ role: 'user', text: TASK } as const];
  const reply = await send(host, { model, system, tools, messages, conversation: 'test', mayWait: true }, setup.signal);
  if (!reply.message.text.trim() && reply.message.calls.length === 0)
    throw new Refusal('The model gave an empty reply, so it cannot run an agent. Choose another model.');
  return reply;
}

/** `testModel` with an address and a key that are not saved yet. */
export function testConnection(
  setup: Setup,
  { provider, baseUrl, key }: Connection,
  name: string,
): Promise<ModelReply> {
  const gateway = { ...withProvider(setup.gateway, provider, { base_url: baseUrl }), storedKey: () => key };
  return testModel({ ...setup, gateway }, `${provider}/${name}`);
}

function withProvider(gateway: GatewayOptions, name: string, changes: ProviderSettings): GatewayOptions {
  const present = gateway.settings();
  const key = Object.keys(present.providers).find((written) => written.toLowerCase() === name) ?? name;
  const settings = {
    ...present,
    providers: { ...present.providers, [key]: { ...present.providers[key], ...changes } },
  };
  return { ...gateway, settings: () => settings };
}

async function send({ models }: Host, request: ModelRequest, signal: AbortSignal): Promise<ModelReply> {
  const timeout = new AbortController();
  const giveUp = (what: string) =>
    timeout.abort(new Refusal(`The model ${what}. Check that its server works, or choose another model.`));
  const timer = setTimeout(() => giveUp(`did not finish in ${LONGEST_SECONDS} s`), LONGEST_SECONDS * 1000);
  try {
    return await models.call(request, {
      ...LONE_CALL,
      signal: AbortSignal.any([signal, timeout.signal]),
      onDelay: (reason) => reason === 'stalled' && giveUp('stayed silent for as long as a run waits'),
    });
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    // A failure that pauses a run comes with its own advice.
    const advice = " If it cannot take a coordinator's prompt and tools, choose another model.";
    throw new Refusal(`${error.message}${error.pausesRun ? '' : advice}`);
  } finally {
    clearTimeout(timer);
  }
}
