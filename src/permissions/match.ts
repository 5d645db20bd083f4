import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import picomatch from 'picomatch';
import type { Rule } from '../protocol/rules';
import { artifactsFolder, displayPath, isInside, realPath, toPosix } from '../workspace/paths';
import { READ_ONLY, type Access } from './access';

/** The folders that decide what a path is. All are real paths. */
export interface Places {
  /** The agent's own checkout. */
  workspace: string;
  mainFolder: string;
  /** Also count as inside the workspace: spilled output, attachments, the run's temp folder. */
  inside: readonly string[];
  /** The run's temp folder. */
  temp?: string;
  /** Loaded skills' folders, which count as inside for reading. */
  skills?: readonly string[];
  /** Further files and folders whose content configures Swarm. */
  configuration?: readonly string[];
}

/** The last rule that matches. Of a command's spellings, the one that fares worst decides. */
export function findRule(rules: readonly Rule[], access: Access, places: Places): Rule | undefined {
  if (rules.length === 0) return undefined;
  const subjects = subjectsOf(access);
  const relevant = rules.filter((rule) => subjects.some((subject) => matchesWildcard(rule.subject, subject)));
  if (access.kind === 'named') return relevant.findLast((rule) => matchesWildcard(rule.pattern, access.target));
  if (access.kind !== 'bash') return relevant.findLast((rule) => matchesPath(rule, access.path, places));

  const usable = access.understood ? relevant : relevant.filter(restricts);
  const [plain, ...disguised] = [access.text, ...access.disguises].map((text) =>
    usable.findLast((rule) => (rule.pattern === READ_ONLY ? access.readOnly : matchesCommand(rule.pattern, text))),
  );
  const specific = disguised.filter((rule) => rule && !isCatchAll(rule.pattern));
  const found = [plain, ...specific];
  return found.find((rule) => rule?.action === 'deny') ?? found.find((rule) => rule?.action === 'ask') ?? plain;
}

function restricts(rule: Rule): boolean {
  return rule.action === 'deny' || rule.action === 'ask';
}

export function isCatchAll(pattern: string): boolean {
  return /^[*/]+$/.test(pattern);
}

function subjectsOf(access: Access): string[] {
  if (access.kind === 'named') return [access.subject];
  return access.kind !== 'bash' && access.via ? [access.kind, access.via] : [access.kind];
}

/** `*` stands for any text and `\*` for a star. Scans once, so no pattern can make it slow. */
export function matchesWildcard(pattern: string, text: string, caseSensitive = false): boolean {
  if (pattern === '*') return true;
  if (!caseSensitive) return matchesWildcard(pattern.toLowerCase(), text.toLowerCase(), true);
  const [first = '', ...rest] = pattern.split(/(?<!\\)\*/).map((part) => part.replaceAll('\\*', '*'));
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of rest) {
    position = text.indexOf(part, position);
    if (position < 0) return false;
    position += part.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** A final ` *` also matches the bare command. */
function matchesCommand(pattern: string, text: string): boolean {
  return (
    matchesWildcard(pattern, text, true) ||
    (pattern.endsWith(' *') && matchesWildcard(pattern.slice(0, -2), text, true))
  );
}

/** As in .gitignore: a pattern without a slash matches at any depth, and a folder's pattern covers its content. */
export function matchesPath(rule: Rule, file: string, { workspace, mainFolder }: Places): boolean {
  if (rule.pattern === '*') return true;
  const { base, leavesWorkspace, matchesWhole, matchesBelowBase } = compile(rule);
  const isBelowBase = (root: string) => {
    const folder = realPath(root, base);
    return isInside(folder, file) && matchesBelowBase(displayPath(folder, file));
  };
  if (leavesWorkspace) return isBelowBase(mainFolder);
  if (!restricts(rule)) {
    const root = isInside(artifactsFolder(mainFolder), file) ? mainFolder : workspace;
    return isInside(root, file) && matchesWhole(displayPath(root, file));
  }
  // A restriction also holds in the main folder for an agent in a worktree, and for the target of a link that it names.
  const roots = workspace === mainFolder ? [workspace] : [workspace, mainFolder];
  const root = roots.find((folder) => isInside(folder, file)) ?? workspace;
  if (matchesWhole(displayPath(root, file))) return true;
  return base !== '' && existsSync(path.join(workspace, base)) && isBelowBase(workspace);
}

interface PathPattern {
  /** The leading part, which has no wildcards. */
  base: string;
  leavesWorkspace: boolean;
  matchesWhole: (path: string) => boolean;
  matchesBelowBase: (path: string) => boolean;
}

const compiled = new WeakMap<Rule, PathPattern>();

function compile(rule: Rule): PathPattern {
  const known = compiled.get(rule);
  if (known) return known;
  const pattern = rule.pattern.replace(/^~(?=$|\/)/, () => toPosix(homedir())).replace(/(?<=.)\/$/, '');
  // Some file systems ignore letter case, so a restriction does too.
  const options = { dot: true, nocase: restricts(rule), nonegate: true };
  const matcher = (glob: string) => (/^\.?$/.test(glob) ? () => true : picomatch([glob, `${glob}/**`], options));
  const { base, glob } = picomatch.scan(pattern, { unescape: true, nonegate: true });
  const made: PathPattern = {
    base,
    leavesWorkspace: leavesWorkspace(pattern),
    matchesWhole: matcher(pattern.includes('/') || pattern === '.' ? pattern : `**/${pattern}`),
    matchesBelowBase: matcher(glob === '**' ? '' : glob),
  };
  compiled.set(rule, made);
  return made;
}

export function leavesWorkspace(pattern: string): boolean {
  return /^(?:~|\.\.)(?:$|\/)/.test(pattern) || path.isAbsolute(pattern);
}
