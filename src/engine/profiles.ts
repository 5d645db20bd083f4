import { createHash } from 'node:crypto';
import { instructionsIn } from '../definitions/instructions';
import { matchesWildcard } from '../permissions/match';
import type { ToolSpec } from '../protocol/conversation';
import type { AgentDefinition } from '../protocol/definition';
import type { Profile } from '../protocol/events';
import { DELEGATION_TOOLS } from '../protocol/tool-names';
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
    const key = JSON.stringify(position);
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

  private toolsFor({ tools }: AgentDefinition, { isRoot, hasBudget }: Position): ToolSpec[] {
    const listed = (name: string) => tools.some((pattern) => matchesWildcard(pattern, name));
    const delegates = hasBudget && listed('DelegateTask');
    const has = (name: string) => {
      if (name === 'SendMessage') return !isRoot || delegates;
      if (name === 'AskUser') return isRoot && listed(name);
      if (name === 'BashOutput' || name === 'KillShell') return listed('Bash');
      if (name === 'ListAgents' || name === 'StopAgent') return delegates;
      return listed(name) && (delegates || !DELEGATION_TOOLS.some((tool) => tool === name));
    };
    const withAgents = (spec: ToolSpec) => ({
      ...spec,
      description: `${spec.description}\n\n${catalogue(this.engine.host.project())}`,
    });
    return this.engine.toolbox.tools
      .map((tool) => tool.spec)
      .filter((spec) => has(spec.name))
      .map((spec) => (spec.name === 'DelegateTask' ? withAgents(spec) : spec));
  }
}
