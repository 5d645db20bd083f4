import { existsSync, lstatSync, readlinkSync, realpathSync, statSync, type Stats } from 'node:fs';
import { devNull, homedir } from 'node:os';
import path from 'node:path';
import { nativePath } from './spelling';

const MOST_LINKS = 40;

/** Writing to any of these, at any depth, can change what runs or what is allowed. */
export const PROTECTED_NAMES = [
  '.git',
  '.vscode',
  '.mcp.json',
  '.swarm',
  '.agents',
  '.claude',
  '.opencode',
  '.gemini',
  '.cursor',
  '.codex',
  '.github/agents',
  '.github/chatmodes',
  '.github/prompts',
  '.github/skills',
];

/** The absolute path with every link resolved, also for a file that does not exist yet. */
export function realPath(base: string, target: string, links = 0): string {
  const expanded = nativePath(target).replace(/^~(?=$|[\\/])/, homedir);
  if (expanded === devNull) return expanded;
  // Joined by hand: `path.resolve` would fold `link/..` before the link is followed.
  const absolute = path.isAbsolute(expanded) ? expanded : `${base}${path.sep}${expanded}`;
  try {
    return realpathSync.native(absolute);
  } catch {
    const parent = path.dirname(absolute);
    if (parent === absolute) return absolute;
    const folder = realPath(base, parent, links);
    const joined = path.join(folder, path.basename(absolute));
    const link = links < MOST_LINKS ? linkTarget(joined) : undefined;
    return link === undefined ? joined : realPath(folder, link, links + 1);
  }
}

function linkTarget(file: string): string | undefined {
  try {
    // Most paths here do not exist, and asking first saves making an error for each.
    return syncLinkStatOf(file)?.isSymbolicLink() ? readlinkSync(file) : undefined;
  } catch {
    return undefined;
  }
}

/** The path's `stat`. Undefined for whatever cannot be reached, such as a broken link or a path through a file. */
export function syncStatOf(file: string): Stats | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const isFile = (file: string): boolean => syncStatOf(file)?.isFile() ?? false;
export const isFolder = (file: string): boolean => syncStatOf(file)?.isDirectory() ?? false;

export function isInside(folder: string, file: string, paths = path): boolean {
  const relative = paths.relative(folder, file);
  return relative !== '..' && !relative.startsWith(`..${paths.sep}`) && !paths.isAbsolute(relative);
}

export function toPosix(file: string): string {
  return file.split(path.sep).join('/');
}

/** A path for messages, with forward slashes: relative to the folder when inside it, else absolute. */
export function displayPath(folder: string, file: string): string {
  return toPosix(isInside(folder, file) ? path.relative(folder, file) || '.' : file);
}

/** Where design documents live. Worktrees share the main folder's. */
export function artifactsFolder(mainFolder: string): string {
  return path.join(mainFolder, '.swarm', 'artifacts');
}

/** The folders that contain a file, nearest first. */
export function foldersAbove(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...foldersAbove(folder)];
}

/** The nearest folder that has a `.git`, starting with this one. */
export function repositoryTop(folder: string): string | undefined {
  return [folder, ...foldersAbove(folder)].find((candidate) => existsSync(path.join(candidate, '.git')));
}

/** As `syncStatOf`, but of a link itself and not of its target. */
export function syncLinkStatOf(file: string): Stats | undefined {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
