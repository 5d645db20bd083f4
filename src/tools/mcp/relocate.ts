import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { McpServer } from '../../definitions/config/mcp-servers';
import { isFile, isInside, realPath } from '../../workspace/paths/paths';

const LONGEST_PATH = 1000;
const SCRIPT = /\.(?:[cm]?[jt]sx?|py|rb|php|pl|sh|ps1|jar|dll|exe)$/i;
/** Matches what follows a checkout's own path. */
const INSTALLED = /^(?:[\\/][\w.@-]+)*?[\\/](?:node_modules|\.?venv)[\\/]/;

/**
 * A server as it has to be started to work on the checkout `to` in place of `from`. Undefined when that changes nothing.
 * The server's program stays the one that the user accepted: the other checkout may lack it, and agents can rewrite it there.
 */
export function relocate(server: McpServer, from: string, to: string): McpServer | undefined {
  if ('url' in server) return undefined;
  const cwd = realPath(from, server.cwd);
  const moved = (file: string) => (isInside(from, file) ? path.join(to, path.relative(from, file)) : file);
  const mention = new RegExp(`(?<![\\w.-])${from.replace(/[^\w/]/g, '\\$&')}(?![\\w.-])`, 'g');

  const rewrite = (text: string): string => {
    const [, flag = '', value = ''] = /^(--?[\w-]+=)?(.*)$/s.exec(text) ?? [];
    const named = path.resolve(cwd, value);
    const file = realPath(cwd, named);
    const isInstalled = isInside(from, named) && INSTALLED.test(named.slice(from.length)) && existsSync(named);
    if (isInstalled || (SCRIPT.test(value) && isFile(file))) return flag + named;
    if (path.isAbsolute(value) && existsSync(file)) return isInside(from, file) ? flag + moved(file) : text;
    if (value.startsWith('..') && existsSync(file)) return flag + moved(file);
    return text.replace(mention, (found, at: number) => (INSTALLED.test(text.slice(at + found.length)) ? found : to));
  };

  const args = server.args.map(rewrite);
  const env = Object.fromEntries(Object.entries(server.env).map(([name, value]) => [name, rewrite(value)]));
  if (!isInside(from, cwd) && ![...args, ...Object.values(env)].some((text) => text.includes(to))) return undefined;
  const command = /[\\/]/.test(server.command) ? path.resolve(cwd, server.command) : server.command;
  return { ...server, command, args, env, cwd: moved(cwd) };
}

/** The absolute paths among a call's arguments, at any depth. A path within a longer text is only mentioned. */
export function pathsAmong(input: unknown): string[] {
  if (typeof input !== 'string')
    return typeof input === 'object' && input ? Object.values(input).flatMap(pathsAmong) : [];
  if (input.length > LONGEST_PATH || /[\n\0]/.test(input)) return [];
  if (/^file:\/\/\//.test(input)) return [fileURLToPath(input)];
  return path.isAbsolute(input) ? [input] : [];
}
