import path from 'node:path';
import type { McpServer } from '../definitions/mcp-servers';
import { withoutProviderKeys } from '../models/keys';
import { messageOf } from '../protocol/errors';
import { builtInToolName } from '../protocol/tool-names';
import { BUILT_IN_TOOLS } from '../tools/built-in';
import type { McpConnection } from '../tools/mcp/connection';
import { skillTool } from '../tools/skill';
import type { Tool } from '../tools/tool';
import { isInside, realPath } from '../workspace/paths';
import type { Host } from './host';

/** Every tool that an agent of this run could be given. It holds the run's one connection to each MCP server. */
export class Toolbox {
  /** Replaced, never changed, when a server adds its own. */
  tools: readonly Tool[];
  private readonly attempts = new Map<string, Promise<McpConnection | undefined>>();
  private readonly closing = new AbortController();
  private readonly skillFolders = new WeakMap<object, string[]>();

  constructor(private readonly host: Host) {
    this.tools = [...BUILT_IN_TOOLS, skillTool(() => host.project().skills), ...(host.rootTools ?? [])];
  }

  /** The skills' folders outside the workspace, which agents may read. */
  get folders(): readonly string[] {
    const { skills } = this.host.project();
    const folders =
      this.skillFolders.get(skills) ??
      [...skills.values()]
        .map((skill) => realPath(this.host.folder, path.dirname(skill.path)))
        .filter((folder) => !isInside(this.host.folder, folder));
    this.skillFolders.set(skills, folders);
    return folders;
  }

  /** By any of its spellings. */
  find(spelling: string): Tool | undefined {
    const name = builtInToolName(spelling) ?? spelling;
    return this.tools.find((tool) => tool.spec.name === name);
  }

  /** Connects to the servers that have not been tried yet. Returns a sentence for each that failed. */
  async connect(): Promise<string[]> {
    const failures: string[] = [];
    const fresh = [...this.host.project().mcpServers.values()].filter(({ name }) => !this.attempts.has(name));
    for (const server of fresh) {
      const attempt = this.open(server).catch((error: unknown) => {
        failures.push(`The MCP server ${server.name} is not available: ${messageOf(error)}`);
        return undefined;
      });
      this.attempts.set(server.name, attempt);
    }
    // In the configuration's order, not the order of answering, so that requests start with the same bytes.
    const offered = (await Promise.all(this.attempts.values())).flatMap((connection) => connection?.tools ?? []);
    if (offered.some((tool) => !this.tools.includes(tool))) this.tools = [...new Set([...this.tools, ...offered])];
    return this.closing.signal.aborted ? [] : failures;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.attempts.values()].map(async (attempt) => (await attempt)?.close()));
  }

  private async open(server: McpServer): Promise<McpConnection> {
    const { connectTo } = await import('../tools/mcp/connection');
    return connectTo(server, withoutProviderKeys(this.host.env, this.host.project().config), this.closing.signal);
  }
}
