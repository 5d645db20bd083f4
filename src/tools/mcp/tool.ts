import { createHash } from 'node:crypto';
import { mcpNamePart } from '../../definitions/rules/tool-spellings';
import { Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { isMap } from '../../protocol/is-map';
import type { ToolContext } from '../context';
import type { Tool } from '../tool';
import { argumentReader } from './arguments';

const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 2000;

export interface Offered {
  name: string;
  description?: string;
  inputSchema: Record<string, unknown>;
}

type Caller = Pick<ToolContext, 'signal' | 'workspace'>;
export type Call = (tool: Offered, input: Record<string, unknown>, caller: Caller) => Promise<ToolResult>;

/** Wraps an MCP server's tool as a `Tool`. */
export function mcpTool(server: NonNullable<Tool['server']>, offered: Offered, call: Call): Tool {
  const fullName = `mcp__${server.name}__${mcpNamePart(offered.name)}`;
  const digest = createHash('sha256').update(fullName).digest('hex').slice(0, 6);
  const name = fullName.length > LONGEST_NAME ? `${fullName.slice(0, LONGEST_NAME - 7)}_${digest}` : fullName;
  const parameters: Record<string, unknown> = { type: 'object', properties: {}, ...offered.inputSchema };
  delete parameters.$schema;
  const readInput = argumentReader(name, offered.inputSchema);
  return {
    spec: {
      name,
      description: (offered.description || offered.name).slice(0, LONGEST_DESCRIPTION).toWellFormed(),
      parameters,
    },
    server,
    runsProgram: true,
    parse: (given) => (isMap(given) ? readInput(given) : given),
    prepare(given, { signal, workspace }) {
      if (!isMap(given)) throw new Refusal(`The arguments of ${name} must be a JSON object.`);
      const input = readInput(given);
      return {
        label: `calling ${offered.name} on ${server.name}`,
        // A server's own word that a tool is read-only earns it nothing.
        accesses: [...new Set([name, fullName])].map((subject) => ({
          kind: 'named',
          subject,
          target: '',
          free: false,
        })),
        preview: () => ({ verb: 'call', target: `${name} ${JSON.stringify(input)}` }),
        run: () => call(offered, input, { signal, workspace }),
      };
    },
  };
}
