import { createHash } from 'node:crypto';
import { instructionsIn } from '../definitions/instructions';
import { whollyDenied } from '../definitions/rules';
import { matchesWildcard } from '../permissions/match';
import type { ToolSpec } from '../protocol/conversation';
import type { AgentDefinition } from '../protocol/definition';
import type { Profile } from '../protocol/events';
import { DELEGATION_TOOLS } from '../protocol/tool-names';
import { describeSkills } from '../tools/skill';
import type { Tool } from '../tools/tool';
import { catalogue } from './catalogue';
import type { Engine } from './engine';

export interface Position {
  isRoot: boolean;
  hasBudget: boolean;
}

const AS_CHILD =
  'Your task comes from your parent, another agent. A reply without tool calls is your final report, and all that it ' +
  'sees of your work. If you cannot go on without an answer, use SendMessage with blocked.';

/** Builds the system prompt and tools of each kind of agent once, and journals them once. */
export class Profiles {
  private readonly built = new WeakMap<AgentDefinition, Map<string, Profile>>();

  constructor(private readonly engine: Engine) {}

  for(definition: AgentDefinition, position: Position): Profile {
    const byPosition = this.built.get(definition) ?? new Map<string, Profile>();
    const key = JSON.stringify([position, this.engine.toolbox.tools.length]);
    const profile = byPosition.get(key) ?? this.build(definition, position);
    this.built.set(definition, byPosition.set(key, profile));
    if (!this.engine.memory.profiles.has(profile.id)) this.engine.ledger.emit({ type: 'profile.created', profile });
    return profile;
  }

  private build(definition: AgentDefinition, position: Position): Profile {
    const { folder } = this.engine.host;
    const instructions = instructionsIn(folder, folder);
    const sections = [
      definition.prompt,
      !position.isRoot && AS_CHILD,
      instructions && `# The project's instructions\n\n${instructions.text}`,
    ];
    const fixed = {
      definition,
      system: sections.filter(Boolean).join('\n\n'),
      tools: this.toolsFor(definition, position),
    };
    return { id: createHash('sha256').update(JSON.stringify(fixed)).digest('hex').slice(0, 12), ...fixed };
  }

  private toolsFor(definition: AgentDefinition, { isRoot, hasBudget }: Position): ToolSpec[] {
    const { host, toolbox } = this.engine;
    const project = host.project();
    const listed = (name: string) => definition.tools.some((pattern) => matchesWildcard(pattern, name));
    const delegates = hasBudget && listed('DelegateTask');
    const skills = describeSkills(project.skills);
    const has = (tool: Tool) => {
      const { name } = tool.spec;
      if (host.rootTools?.includes(tool)) return isRoot;
      if (name === 'SendMessage') return !isRoot || delegates;
      if (name === 'AskUser') return isRoot && listed(name);
      if (name === 'BashOutput' || name === 'KillShell') return listed('Bash');
      if (name === 'ListAgents' || name === 'StopAgent') return delegates;
      if ((name === 'Skill' && !skills) || (name === 'Diagnostics' && !host.editor?.diagnostics)) return false;
      if (name.startsWith('mcp__') && whollyDenied(name, definition.rules)) return false;
      return listed(name) && (delegates || !DELEGATION_TOOLS.some((other) => other === name));
    };
    const delegation = definition.rules.filter((rule) => matchesWildcard(rule.subject, 'delegate'));
    const mayUse = ({ name }: AgentDefinition) =>
      delegation.findLast((rule) => matchesWildcard(rule.pattern, name))?.action !== 'deny';
    return toolbox.tools.filter(has).map(({ spec }) => {
      const listing = spec.name === 'DelegateTask' ? catalogue(project, mayUse) : spec.name === 'Skill' && skills;
      return listing ? { ...spec, description: `${spec.description}\n\n${listing}` } : spec;
    });
  }
}
