import type { ConfigLayer } from '../definitions/config';
import { loadProject } from '../definitions/project';
import type { Host } from '../engine/host';
import { Gateway } from '../models/gateway';
import type { Flags } from './flags';

/** The host for the current folder. Throws a `Refusal` for a configuration that cannot be used. */
export function terminalHost(flags: Flags): Host {
  const [folder, env] = [process.cwd(), process.env];
  const project = loadProject({ folder, env, overrides: layerOf(flags), trust: flags.trust });
  const { config } = project;
  const [provider = 'custom'] = config.model?.split('/') ?? [];
  const address = flags['base-url'];
  const providers = address
    ? { ...config.providers, [provider]: { ...config.providers[provider], base_url: address } }
    : config.providers;
  const settings = { ...config, providers };
  return {
    folder,
    env,
    project: () => project,
    models: new Gateway({ settings: () => settings, env }),
    attended: Boolean(process.stdin.isTTY && process.stderr.isTTY),
  };
}

function layerOf(flags: Flags): ConfigLayer {
  const { model, mode, budget, concurrency } = flags;
  return { model, mode, budget, concurrency, max_cost: flags['max-cost'], max_tokens: flags['max-tokens'] };
}
