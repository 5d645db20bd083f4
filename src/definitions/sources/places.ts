import path from 'node:path';
import { packageFile } from '../../package-files';
import { isFile, isInside, realPath } from '../../workspace/paths/paths';
import { swarmHome, userHome } from '../../workspace/paths/storage';
import { readJson } from '../parse/json';
import { Unreadable } from '../parse/problem';
import { entriesOf } from '../parse/text';
import type { Loading } from './loading';

/** One source of definitions, such as the project, the user's home or a plugin, with its folders. */
export interface Place {
  source: 'project' | 'user' | 'plugin' | 'built-in';
  /** A repository's files can only tighten until they are accepted. */
  fromRepository: boolean;
  agents: string[];
  commands: string[];
  skills: string[];
  mcp: string[];
  /** A plugin's own folder. */
  root?: string;
}

const words = (text: string) => text.trim().split(/\s+/);

/** In each list the earlier folder wins a clash. Swarm's own come before all of these. */
const IN_PROJECT = {
  agents: words(`.agents/agents .claude/agents .opencode/agents .opencode/agent .opencode/modes .opencode/mode
    .gemini/agents .github/agents .github/chatmodes .cursor/agents .codex/agents`),
  commands: words(
    '.agents/commands .claude/commands .opencode/commands .opencode/command .cursor/commands .github/prompts',
  ),
  skills: words(
    '.agents/skills .claude/skills .opencode/skills .opencode/skill .gemini/skills .github/skills .cursor/skills',
  ),
  plugins: ['.agents/plugins'],
};
const IN_HOME = {
  agents: words(`.agents/agents .claude/agents .config/opencode/agents .config/opencode/agent .gemini/agents
    .gemini/config/agents .copilot/agents .cursor/agents .codex/agents`),
  commands: words(
    '.agents/commands .claude/commands .config/opencode/commands .config/opencode/command .cursor/commands',
  ),
  skills: words('.agents/skills .claude/skills .config/opencode/skills .gemini/skills .copilot/skills .cursor/skills'),
  plugins: words('.agents/plugins .gemini/config/plugins .gemini/antigravity-cli/plugins'),
};
const MANIFESTS = words(`plugin.json .claude-plugin/plugin.json .cursor-plugin/plugin.json .github/plugin/plugin.json
  gemini-extension.json manifest.json`);

/** Whether the project is the home folder, where its files are the user's own. */
export function isHome({ folder, env }: Loading): boolean {
  return folder === realPath(folder, userHome(env));
}

/** All sources of definitions, strongest first. `named` are the plugins that the configuration names. */
export function placesOf(loading: Loading, named: { project: string[]; user: string[] }): Place[] {
  const { folder, env } = loading;
  const level = (source: 'project' | 'user', own: string, base: string, others: typeof IN_HOME) => {
    const at = (kind: keyof typeof others) =>
      [path.join(own, kind), ...others[kind].map((name) => path.join(base, name))].map((one) => loading.consult(one));
    const fromRepository = source === 'project';
    const mcp = fromRepository ? ['.mcp.json', '.vscode/mcp.json'].map((name) => path.join(base, name)) : [];
    const installed = loading.problems.reading(own, () => at('plugins').flatMap(entriesOf).filter(manifestIn)) ?? [];
    return {
      place: { source, fromRepository, agents: at('agents'), commands: at('commands'), skills: at('skills'), mcp },
      plugins: [...named[source], ...installed].flatMap((root) => pluginAt(root, fromRepository, loading) ?? []),
    };
  };
  const levels = [
    ...(isHome(loading) ? [] : [level('project', path.join(folder, '.swarm'), folder, IN_PROJECT)]),
    level('user', swarmHome(env), userHome(env), IN_HOME),
  ];
  return [
    ...levels.map(({ place }) => place),
    ...levels.flatMap(({ plugins }) => plugins),
    { source: 'built-in', fromRepository: false, agents: [packageFile('agents')], commands: [], skills: [], mcp: [] },
  ];
}

function manifestIn(root: string): string | undefined {
  return MANIFESTS.map((name) => path.join(root, name)).find(isFile);
}

function pluginAt(root: string, fromRepository: boolean, loading: Loading): Place | undefined {
  if (fromRepository && !loading.mayFollow(root)) return undefined;
  const manifest = manifestIn(root);
  return loading.problems.reading(loading.consult(manifest ?? path.join(root, 'plugin.json')), (): Place => {
    if (!manifest) throw new Unreadable('The configuration names this plugin, but it has no manifest.');
    const { value, lineOf } = readJson(manifest);
    const at = (key: string, ...usual: string[]) => {
      const listed = [value[key]].flat().filter((entry) => typeof entry === 'string');
      const places = (listed.length > 0 ? listed : usual).map((entry) => path.resolve(root, entry));
      if (!places.every((one) => isInside(root, one)))
        throw new Unreadable(`\`${key}\` leaves the plugin.`, lineOf(key));
      return places.map((one) => loading.consult(one));
    };
    const folders = {
      agents: at('agents', 'agents'),
      commands: at('commands', 'commands'),
      skills: at('skills', 'skills'),
    };
    const inline = typeof value.mcpServers === 'object' && !Array.isArray(value.mcpServers) ? [manifest] : [];
    const mcp = [...inline, ...at('mcpServers', '.mcp.json', 'mcp_config.json')];
    return { source: 'plugin', fromRepository, root, ...folders, mcp };
  });
}
