import type { Rule } from './rules';

/** An agent as plain data, whichever product's file it came from. */
export interface AgentDefinition {
  name: string;
  description: string;
  prompt: string;
  /** A primary agent leads a conversation, a subagent takes delegated tasks, and `all` does both. */
  mode: 'primary' | 'subagent' | 'all';
  /** `provider/model` or a tier. Absent, the agent uses its parent's. */
  model?: string;
  /** Built-in tools by Swarm's names, and patterns over MCP tools such as `mcp__*` or `mcp__github__*`. */
  tools: string[];
  rules: Rule[];
  maxTurns?: number;
  /** Its limits are a division of labour and do not bind its team. */
  grantsAll?: boolean;
  isolation?: 'worktree';
  source: 'project' | 'user' | 'plugin' | 'built-in' | 'run';
  path?: string;
}
