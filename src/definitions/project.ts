import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { packageFile } from '../package-files';
import type { AgentDefinition } from '../protocol/definition';
import { Refusal } from '../protocol/errors';
import type { Rule } from '../protocol/rules';
import { swarmHome, type Environment } from '../workspace/storage';
import { Config, type ConfigLayer } from './config';

export interface Problem {
  path: string;
  /** From 1. */
  line?: number;
  message: string;
  severity: 'error' | 'warning';
}

/** Everything that files say about one folder, as plain data. */
export interface Project {
  config: Config;
  userRules: Rule[];
  projectRules: Rule[];
  /** By name. */
  agents: Map<string, AgentDefinition>;
  problems: Problem[];
  /** Files and folders outside the usual places whose content configures Swarm. Writing there always asks. */
  configurationPaths: string[];
}

export interface ProjectOptions {
  folder: string;
  env: Environment;
  /** The strongest layer: flags, or VS Code's settings. */
  overrides?: ConfigLayer;
  /** Accepts, for this load, what the repository's files loosen or start. */
  trust?: boolean;
}

const Action = z.enum(['allow', 'ask', 'deny']);
const Rules = z
  .record(z.string(), z.union([Action.transform((action) => ({ '*': action })), z.record(z.string(), Action)]))
  .default({})
  .transform((subjects) =>
    Object.entries(subjects).flatMap(([subject, patterns]) =>
      Object.entries(patterns).map(([pattern, action]): Rule => ({ subject, pattern, action })),
    ),
  );
const Header = z.object({
  name: z.string(),
  description: z.string(),
  mode: z.enum(['primary', 'subagent', 'all']),
  tools: z.string(),
  permission: Rules,
  grants: z.literal('all').optional(),
});

/** Throws a `Refusal` for a configuration that cannot be used. A bad agent file is only a problem. */
export function loadProject({ env, overrides = {} }: ProjectOptions): Project {
  const file = path.join(swarmHome(env), 'config.yaml');
  const user = existsSync(file) ? (parse(readFileSync(file, 'utf8')) as object) : {};
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  const parsed = Config.extend({ permission: Rules }).safeParse({ ...user, ...Object.fromEntries(given) });
  if (!parsed.success) throw new Refusal(z.prettifyError(parsed.error));
  const agents = readdirSync(packageFile('agents')).map((name) => builtInAgent(packageFile(`agents/${name}`)));
  return {
    config: parsed.data,
    userRules: parsed.data.permission,
    projectRules: [],
    agents: new Map(agents.map((agent) => [agent.name, agent])),
    problems: [],
    configurationPaths: [swarmHome(env)],
  };
}

function builtInAgent(file: string): AgentDefinition {
  const [, header = '', prompt = ''] = /^---\n(.*?)\n---\n(.*)$/s.exec(readFileSync(file, 'utf8')) ?? [];
  const { tools, permission, grants, ...rest } = Header.parse(parse(header));
  return {
    ...rest,
    prompt: prompt.trim(),
    tools: tools.split(/,\s*/),
    rules: permission,
    grantsAll: grants === 'all',
    source: 'built-in',
    path: file,
  };
}
