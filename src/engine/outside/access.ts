import { existsSync } from 'node:fs';
import type { Access } from '../../permissions/access';
import { notUnderstood, shellAccesses } from '../../permissions/shell';
import { CallPrevented } from '../../protocol/tools/outcome';
import { fetchAccess, hostOf } from '../../tools/browsing/hosts';
import type { AccessRequest, ToolContext } from '../../tools/context';
import { editing, writing } from '../../tools/editing/file-change';
import type { Tool } from '../../tools/tool';
import { displayPath } from '../../workspace/paths/paths';
import type { ReportedCall } from './reported-call';

const LONGEST_INPUT = 2000;

/** A tool that stands for an outside agent's own before hooks and rules, which know it by this name. */
export function standIn(name: string, prepare: Tool['prepare']): Tool {
  return { spec: { name, description: '', parameters: {} }, prepare };
}

/** A call that an outside agent asks permission for, as a call of the tool of Swarm's that is most like it. */
export function asToolCall(call: ReportedCall): { tool: Tool; input: unknown } {
  const as = (
    name: string,
    input: unknown,
    request: (tools: ToolContext) => AccessRequest | Promise<AccessRequest>,
  ) => ({
    input,
    tool: standIn(name, async (_, tools) => ({ ...(await request(tools)), run: () => ({ text: '' }) })),
  });
  const { kind, title, files, diffs } = call;
  const { label } = call.describe();
  const shown = ({ workspace }: ToolContext) => files.map((file) => displayPath(workspace, file)).join(', ');

  if (kind === 'execute') {
    const { command = title } = call;
    return as('Bash', { command }, async (tools) => {
      requireTool(tools, 'Bash', 'run commands');
      const folder = tools.resolve(call.text('cwd', 'workdir', 'dir_path', 'directory') ?? '.');
      const accesses = await shellAccesses(command, folder);
      // A title may only describe the command, so it can be denied but earns no allow.
      if (!call.command) accesses.push(notUnderstood(title));
      if (folder !== tools.workspace) accesses.push({ kind: 'read', path: folder });
      return { label, accesses, preview: () => ({ verb: 'run', target: command }) };
    });
  }
  if (call.writes && files.length > 0) {
    const joined = (side: 'oldText' | 'newText') => diffs.map((diff) => diff[side] ?? '').join('');
    const [oldText, newText] = [joined('oldText'), joined('newText')];
    const one = oldText ? { old_string: oldText, new_string: newText } : { content: newText };
    // Hooks are shown a call of several files as one for each.
    const [name, input] =
      files.length > 1 ? ['Patch', {}] : [oldText ? 'Edit' : 'Write', { file_path: files[0], ...one }];
    return as(name, input, (tools) => ({
      label,
      accesses: files.flatMap((file) => accessesToWrite(file, tools)),
      preview: () => {
        const verb = kind === 'delete' || kind === 'move' ? kind : files.some(existsSync) ? 'edit' : 'create';
        return { verb, target: shown(tools), diff: call.change()?.diff };
      },
    }));
  }
  if ((kind === 'read' || kind === 'search') && files.length > 0) {
    const accesses = files.map((path): Access => ({ kind: 'read', path }));
    return as('Read', { file_path: files[0] }, (tools) => ({
      label,
      accesses,
      preview: () => ({ verb: 'read', target: shown(tools) }),
    }));
  }
  const address = kind === 'fetch' && URL.parse(call.text('url') ?? '');
  if (address) {
    return as('WebFetch', { url: address.href }, (tools) => {
      requireTool(tools, 'WebFetch', 'fetch pages');
      const accesses = [fetchAccess(hostOf(address.href))];
      return { label, accesses, preview: () => ({ verb: 'fetch', target: address.href }) };
    });
  }

  // Nothing says what it does, as with an MCP tool.
  const name = call.name ?? title;
  const subject = /^mcp__[\w-]+$/.test(name) ? name : `mcp__acp__${/[\w-]+/.exec(name)?.[0] ?? 'tool'}`;
  const input = Object.keys(call.input).length > 0 ? ` ${JSON.stringify(call.input).slice(0, LONGEST_INPUT)}` : '';
  return as(subject, call.input, (tools) => {
    if (call.writes && !tools.hasTool('Edit')) requireTool(tools, 'Write', 'change files');
    const accesses: Access[] = [
      { kind: 'named', subject, target: '', free: kind === 'think' },
      ...files.map((path): Access => ({ kind: 'read', path })),
    ];
    return { label, accesses, preview: () => ({ verb: 'use', target: `${title}${input}`.toWellFormed() }) };
  });
}

export function accessesToWrite(file: string, tools: ToolContext): Access[] {
  return existsSync(file) ? editing(file) : writing(file, tools);
}

function requireTool({ hasTool }: ToolContext, name: string, purpose: string): void {
  if (!hasTool(name)) throw new CallPrevented('denied', `Permission denied. Your role may not ${purpose}.`);
}
