import { isDeepStrictEqual } from 'node:util';
import type { AgentDefinition } from '../../protocol/definition';
import type { SlashCommand } from '../agents/commands';
import { hasTool, within, type ToolsAndRules } from '../rules/narrowing';
import { withoutAllows } from '../rules/rules';
import type { Trust } from './trust';

/** One of the user's own files, whose name a repository's file has taken. */
interface Replaced extends ToolsAndRules {
  /** For the card: "agent critic". */
  label: string;
}

/** A repository's files only tighten until they are accepted, so a replacement keeps the limits of what it replaces. */
export function keepLimitsOf(
  replaced: Replaced,
  { tools, rules }: ToolsAndRules,
  file: string,
  trust: Trust,
): ToolsAndRules {
  const restricts = replaced.rules.some(({ action }) => action === 'deny' || action === 'ask');
  // Allows are an item of their own, and accepting that must not change this one.
  const limiting = withoutAllows(rules);
  const keepsLimits =
    tools.every((tool) => hasTool(replaced, tool)) &&
    (!restricts || isDeepStrictEqual(limiting, withoutAllows(replaced.rules)));
  const text = `replaces your ${replaced.label}, and is not held to its tools and rules`;
  return keepsLimits || trust.accepts(file, text, [tools, limiting])
    ? { tools, rules }
    : within({ tools, rules }, replaced);
}

/** Keeps a repository's skill or command within the limits of the user's command or agent whose `/name` it takes. */
export function keepSlashNameLimits(
  skills: Map<string, SlashCommand>,
  commands: Map<string, SlashCommand>,
  agents: Map<string, AgentDefinition>,
  trust: Trust,
): void {
  for (const winner of [...skills.values(), ...commands.values()]) {
    if (!winner.fromRepository || !winner.forUser) continue;
    const [command, agent] = [winner.replaces ?? commands.get(winner.name), agents.get(winner.name)];
    const replaced =
      command && !command.fromRepository
        ? { ...command.limits, label: `${command.kind} /${winner.name}` }
        : agent?.source === 'user' && agent.mode !== 'subagent' && { ...agent, label: `agent ${agent.name}` };
    if (replaced) winner.limits = keepLimitsOf(replaced, winner.limits, winner.path, trust);
  }
}
