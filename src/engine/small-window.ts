import { isMap } from '../definitions/spelling';
import type { ToolSpec } from '../protocol/conversation';
import type { Profile } from '../protocol/events';
import { textTokens } from './token-estimate';

const LARGEST_SMALL_WINDOW = 32_768;
/** The share of such a window that tools may take. */
const TOOLS_SHARE = 1 / 10;

/** What an agent can best do without, first. */
const EXPENDABLE = [
  /^(?:TodoWrite|Diagnostics|OpenUrl|ListAgents|StopAgent)$/,
  /^(?:BashOutput|KillShell|WebFetch|AskUser)$/,
  /^Skill$/,
  /^mcp__/,
];
/** An agent with no more tools than this was made for just those. */
const FEW_TOOLS = 6;

/** The optional parameters that stay. Tools that are not named keep all of theirs. */
const MAIN_PARAMETERS: Record<string, string[]> = {
  Read: ['offset'],
  Edit: [],
  Glob: [],
  Grep: ['path'],
  Bash: ['run_in_background'],
  DefineSubagent: [],
  DelegateTask: ['agent', 'name', 'after'],
  SendMessage: ['blocked'],
};

export function isSmallWindow(window = Infinity): boolean {
  return window <= LARGEST_SMALL_WINDOW;
}

/** Leaves out tools, and then rare parameters, until the rest fit. What is left out still works when it is called. */
export function fitTools(all: ToolSpec[], window = Infinity): Pick<Profile, 'tools' | 'withheld'> {
  const fits = (tools: ToolSpec[]) =>
    !isSmallWindow(window) || textTokens(JSON.stringify(tools)) <= window * TOOLS_SHARE;
  let tools = all;
  for (const group of EXPENDABLE) {
    for (const tool of all.filter(({ name }) => group.test(name)).reverse()) {
      if (tools.length > FEW_TOOLS && !fits(tools)) tools = tools.filter((other) => other !== tool);
    }
  }
  const withheld = all.filter((tool) => !tools.includes(tool)).map(({ name }) => name);
  return { tools: fits(tools) ? tools : tools.map(abridge), ...(withheld.length > 0 && { withheld }) };
}

function abridge(tool: ToolSpec): ToolSpec {
  const main = Object.hasOwn(MAIN_PARAMETERS, tool.name) ? MAIN_PARAMETERS[tool.name] : undefined;
  const { properties, required = [] } = tool.parameters;
  if (!main || !isMap(properties)) return tool;
  const kept = Object.entries(properties).filter(([name]) => [...(required as string[]), ...main].includes(name));
  return { ...tool, parameters: { ...tool.parameters, properties: Object.fromEntries(kept) } };
}
