import path from 'node:path';
import type { McpServer } from '../../definitions/config/mcp-servers';
import { withoutProviderKeys } from '../../models/keys';
import { messageOf, Refusal } from '../../protocol/errors';
import { builtInToolName } from '../../protocol/tools/tool-names';
import { BUILT_IN_TOOLS } from '../../tools/built-in';
import type { McpConnection, Router } from '../../tools/mcp/connection';
import { pathsAmong, relocate } from '../../tools/mcp/relocate';
import { skillTool } from '../../tools/skill';
import type { Tool } from '../../tools/tool';
import { readLayout } from '../../workspace/git/checkouts';
import { artifactsFolder, isInside, realPath } from '../../workspace/paths/paths';
import type { Host } from '../core/host';

const SLOW_MS = 1500;

/** Every tool that an agent of this run could be given. It holds the run's connections to MCP servers. */
export class Toolbox {
  /** Replaced, never changed, when a server adds its own. */
  tools: readonly Tool[];
  private readonly attempts = new Map<string, Promise<McpConnection | undefined>>();
  /** By working folder and name, the servers that were started again to work in a worktree. */
  private readonly inWorktrees = new Map<string, Map<string, Promise<McpConnection | undefined>>>();
  private readonly closing = new AbortController();

  constructor(private readonly host: Host) {
    this.tools = [...BUILT_IN_TOOLS, skillTool(() => host.project().skills), ...(host.rootTools ?? [])];
  }

  /** Finds a tool by any of its spellings. */
  find(spelling: string): Tool | undefined {
    const name = builtInToolName(spelling) ?? spelling;
    return this.tools.find((tool) => tool.spec.name === name);
  }

  /** Connects to the servers that have not been tried yet. Returns a sentence for each that failed, and each tool left out. */
  async connect(): Promise<string[]> {
    const notes: string[] = [];
    const fresh = [...this.host.project().mcpServers.values()].filter(({ name }) => !this.attempts.has(name));
    const starting = new Set(fresh.map(({ name }) => name));
    for (const server of fresh) {
      const attempt = this.open(server, (workspace) => this.connectionFor(server, workspace))
        .then((connection) => {
          notes.push(...connection.notes);
          return connection;
        })
        .catch((error: unknown) => {
          notes.push(`The MCP server ${server.name} is not available: ${messageOf(error)}`);
          return undefined;
        })
        .finally(() => starting.delete(server.name));
      this.attempts.set(server.name, attempt);
    }
    const slow = setTimeout(() => starting.size > 0 && this.host.onSlowServers?.([...starting]), SLOW_MS);
    // In the configuration's order, not the order of answering, so that requests start with the same bytes.
    const offered = (await Promise.all(this.attempts.values())).flatMap((connection) => connection?.tools ?? []);
    clearTimeout(slow);
    this.host.signal?.throwIfAborted();
    if (offered.some((tool) => !this.tools.includes(tool))) this.tools = [...new Set([...this.tools, ...offered])];
    return this.closing.signal.aborted ? [] : notes;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([closeAll(this.attempts), ...[...this.inWorktrees.keys()].map((folder) => this.leave(folder))]);
  }

  /** Refuses an MCP call from a worktree that names a path in the user's folder, where the server would then act. */
  checkPaths(tool: Tool, input: unknown, workspace: string): void {
    const { folder } = this.host;
    if (workspace === folder || !tool.spec.name.startsWith('mcp__')) return;
    for (const given of pathsAmong(input)) {
      const file = realPath(folder, given);
      if (!isInside(folder, file) || isInside(workspace, file) || isInside(artifactsFolder(folder), file)) continue;
      const own = path.join(workspace, path.relative(folder, file));
      throw new Refusal(
        `Nothing was called: ${given} is in the user's folder, and you work in a worktree. Use ${own}.`,
      );
    }
  }

  /** Ends the servers that work in a worktree. */
  async leave(workspace: string): Promise<void> {
    const attempts = this.inWorktrees.get(workspace);
    this.inWorktrees.delete(workspace);
    if (attempts) await closeAll(attempts);
  }

  private async connectionFor(server: McpServer, workspace: string): Promise<McpConnection | undefined> {
    if (workspace === this.host.folder) return undefined;
    const attempts = this.inWorktrees.get(workspace) ?? new Map<string, Promise<McpConnection | undefined>>();
    const attempt = attempts.get(server.name) ?? this.openIn(server, workspace);
    this.inWorktrees.set(workspace, attempts.set(server.name, attempt));
    try {
      return await attempt;
    } catch (error) {
      // The agent may supply what the server missed there.
      if (attempts.get(server.name) === attempt) attempts.delete(server.name);
      throw new Refusal(`The MCP server ${server.name} could not be started in your worktree: ${messageOf(error)}`);
    }
  }

  private async openIn(server: McpServer, workspace: string): Promise<McpConnection | undefined> {
    const { folder, env } = this.host;
    const { top } = await readLayout(folder, env);
    const moved = relocate(server, top, path.resolve(workspace, path.relative(folder, top)));
    return moved && this.open(moved);
  }

  private async open(server: McpServer, route?: Router): Promise<McpConnection> {
    const { connectTo } = await import('../../tools/mcp/connection');
    const { env, project, signal } = this.host;
    const abandoned = AbortSignal.any([this.closing.signal, ...(signal ? [signal] : [])]);
    return connectTo(server, withoutProviderKeys(env, project().config), abandoned, route);
  }
}

async function closeAll(attempts: Map<string, Promise<McpConnection | undefined>>): Promise<void> {
  await Promise.allSettled([...attempts.values()].map(async (attempt) => (await attempt)?.close()));
}
