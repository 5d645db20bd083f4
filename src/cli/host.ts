import type { Config } from '../definitions/config/config';
import { stampOf } from '../definitions/parse/stamp';
import { loadProject, type Project, type ProjectOptions } from '../definitions/project';
import type { Host } from '../engine';
import { Gateway, type GatewayOptions } from '../models/gateway';
import { messageOf } from '../protocol/errors';
import type { Flags } from './flags';
import { printErr } from './terminal/output';

const LOOK_EVERY_MS = 1000;

export const isAttended = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export function projectOptions(flags: Flags): ProjectOptions {
  const { model, mode, budget, concurrency, trust } = flags;
  const overrides = { model, mode, budget, concurrency, max_cost: flags['max-cost'], max_tokens: flags['max-tokens'] };
  return { folder: process.cwd(), env: process.env, overrides, trust };
}

/** The host for the current folder. Throws a `Refusal` for a configuration that cannot be used. */
export function terminalHost(flags: Flags): Host {
  const options = projectOptions(flags);
  const { folder, env } = options;
  const { project, reloadProject } = liveProject(options);
  const models = new Gateway(gatewayOptions(flags, project().config));
  return { folder, env, project, reloadProject, models, attended: isAttended(), onSlowServers };
}

/** Fixed at the start, so that no later change of `model` can send the flag's address another provider's key. */
export function gatewayOptions({ 'base-url': address }: Flags, config: Config): GatewayOptions {
  const [provider = 'custom'] = config.model?.split('/') ?? [];
  const providers = address
    ? { ...config.providers, [provider]: { ...config.providers[provider], base_url: address } }
    : config.providers;
  const settings = { ...config, providers };
  return { settings: () => settings, env: process.env };
}

export function onSlowServers(names: string[]): void {
  printErr(`Waiting for MCP servers to start: ${names.join(', ')}.`);
}

/** Loads again when a file has changed. While the configuration is unusable, the last good one holds. */
function liveProject(options: ProjectOptions) {
  let loaded = loadProject(options);
  let [stamp, lookedAt] = [stampOf(loaded.watchPaths), Date.now()];
  const project = (): Project => {
    if (Date.now() - lookedAt < LOOK_EVERY_MS) return loaded;
    const current = stampOf(loaded.watchPaths);
    try {
      if (current !== stamp) loaded = loadProject(options);
    } catch (error) {
      printErr(`The configuration as it was before still holds. ${messageOf(error)}`);
    }
    [stamp, lookedAt] = [current, Date.now()];
    return loaded;
  };
  return { project, reloadProject: () => (loaded = loadProject(options)) };
}
