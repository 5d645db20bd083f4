import type { Limits, Policy } from '../permissions/decide';
import type { Profile } from '../protocol/events';
import { agentOf, ancestorsOf } from '../protocol/state';
import type { Engine } from './engine';

/** Everything that decides what one agent may do, as it stands now. */
export function policyOf({ state, memory, host, paths, prompts, toolbox }: Engine, id: string): Policy {
  const project = host.project();
  const own = memory.of(id);
  return {
    mode: state.summary.mode,
    agent: limitsOf(own.profile),
    ancestors: ancestorsOf(state, id)
      .map((ancestor) => memory.of(ancestor.id).profile)
      .filter((profile) => !profile.definition.grantsAll)
      .map(limitsOf),
    user: project.userRules,
    project: project.projectRules,
    granted: [...prompts.workspaceGrants, ...memory.granted, ...own.granted],
    places: {
      workspace: agentOf(state, id).workspace,
      mainFolder: host.folder,
      inside: [paths.output, paths.temp, paths.attachments, ...toolbox.folders],
      configuration: project.configurationPaths,
    },
    sandboxed: false,
  };
}

function limitsOf({ definition, tools }: Profile): Limits {
  return { name: definition.name, rules: definition.rules, tools: tools.map((tool) => tool.name) };
}
