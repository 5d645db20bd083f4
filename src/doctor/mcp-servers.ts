import type { McpServer } from '../definitions/config/mcp-servers';
import { probeServer, type Host } from '../engine';
import { plural } from '../protocol/views/format';
import type { Tool } from '../tools/tool';
import { sentence, type Finding } from './finding';

/** Starts a server as a run does, lists its tools and ends it. */
export async function checkServer(host: Host, server: McpServer): Promise<{ finding: Finding; tools: Tool[] }> {
  const { tools, notes: remarks, needsUser } = await probeServer(host, server);
  const notes = remarks.map(sentence).join(' ');
  const subject = `MCP server ${server.name}`;
  if (needsUser) return { finding: { status: 'failed', subject, text: notes }, tools };
  if (notes && tools.length === 0) {
    const fields =
      'url' in server ? 'that it is running, and its `url` and `headers`' : 'its `command`, `args` and `env`';
    const text = `${notes} Check ${fields}, or turn it off with \`disabled: true\`.`;
    return { finding: { status: 'failed', subject, text }, tools };
  }
  const text = `It offers ${plural(tools.length, 'tool')}. ${notes}`;
  return { finding: { status: notes ? 'warning' : 'ok', subject, text }, tools };
}
