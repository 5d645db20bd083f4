import type { Endpoint } from './endpoint';
import { ModelError } from './errors';
import { redact } from './keys';

const LONGEST_QUOTE = 600;

const CONNECTION_HINTS: [sign: RegExp, next: string][] = [
  [
    /self.signed|unable to (get|verify)/i,
    "If you trust the certificate, name its authority's PEM file in NODE_EXTRA_CA_CERTS.",
  ],
  [/not speak TLS/, 'Its address may start with http:// instead.'],
  [/Proxy response \(407\)/, 'The proxy wants a user and password. Put USER:PASSWORD@ before its host in HTTPS_PROXY.'],
];

const NO_TOOLS = /support tool use|not support (tools|tool calling|function calling)/i;

/** Whether a failure means that the model does not exist, or cannot call tools. */
export function isUnknownModel({ kind, message, details }: ModelError): boolean {
  const said = /model_not_found|DeploymentNotFound|invalid.model|not a valid model|model not exist/i;
  return (
    kind === 'request' && (details.status === 404 || NO_TOOLS.test(message) || said.test(`${details.code} ${message}`))
  );
}

/** A failure as a user reads it: who failed, what it said, and the next step. It holds no key. */
export function explain(error: ModelError, endpoint: Endpoint, model?: string): ModelError {
  const { status } = error.details;
  const said = redact(error.message, endpoint.key)
    .slice(0, LONGEST_QUOTE)
    .replace(/[\s.]+$/, '');
  const [what, next] = advice(error, endpoint, model);
  const message = `${endpoint.label} ${what}: ${said}${status ? ` (HTTP ${status})` : ''}. ${next}`;
  return new ModelError(error.kind, redact(message, endpoint.key).trim(), error.details);
}

function advice(error: ModelError, endpoint: Endpoint, model?: string): [what: string, next: string] {
  const { name, address, key, keyVariable = `providers.${name}.api_key_env`, preset } = endpoint;
  if (error.details.unreachable) {
    const hint = CONNECTION_HINTS.find(([sign]) => sign.test(error.message))?.[1];
    return [
      `cannot be reached at ${address}`,
      hint ?? 'Check that the server is running, and the address, network and proxy.',
    ];
  }
  switch (error.kind) {
    case 'auth':
      if (/workspace.id/i.test(error.message)) {
        const variable = name === 'anthropic' ? 'ANTHROPIC_WORKSPACE_ID or ' : '';
        return [
          "needs the id of the key's workspace",
          `Set ${variable}providers.${name}.workspace_id in ~/.swarm/config.yaml, or use a key that is made for one workspace.`,
        ];
      }
      return [
        key ? 'refused the key' : 'needs a key',
        `Enter a working key in Swarm's model set-up, or in ${keyVariable}.`,
      ];
    case 'credit':
      return [
        'has no credit left for this key',
        'Add credit or raise the spending limit there, or choose another model.',
      ];
    case 'rate':
    case 'transient':
    case 'outage':
      return ['is not taking requests', 'Try again later, or choose another model.'];
    case 'overflow':
      return ['cannot fit the request', preset.windowSetting ? `${preset.windowSetting}.` : ''];
    case 'model':
    case 'request':
      if (error.kind === 'request' && !isUnknownModel(error)) return ['refused the request', ''];
      if (NO_TOOLS.test(error.message))
        return [`cannot give "${model}" tools`, 'Agents need them. Choose a model that has tool calls.'];
      if (/data policy/i.test(error.message))
        return [`may not use "${model}" under your privacy settings`, 'Change them there, or choose another model.'];
      return [
        `has no ${model ? `model "${model}"` : 'list of models'} at ${address}`,
        "Check the model's name and the address.",
      ];
  }
}
