import { closeSync, openSync, readSync, statSync } from 'node:fs';
import path from 'node:path';
import { SECRET_FILE } from '../permissions/guarded-paths';
import { findRule, isCatchAll } from '../permissions/match';
import { codeOf, messageOf, Refusal } from '../protocol/errors';
import { displayPath, isInside, realPath } from '../workspace/paths';
import type { Project } from './project';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MOST_BYTES = 32_000;

type Rules = Pick<Project, 'userRules' | 'projectRules'>;

export interface Instructions {
  found?: { path: string; text: string };
  /** For the user: each file that was left out, and why. */
  problems: string[];
}

/** A folder's `AGENTS.md`, or else its `CLAUDE.md`. */
export function instructionsIn(folder: string, workspace: string, rules: Rules): Instructions {
  const problems: string[] = [];
  for (const file of NAMES.map((name) => path.join(folder, name))) {
    try {
      if (!statSync(file, { throwIfNoEntry: false })?.isFile()) continue;
      checkLink(file, realPath(workspace, workspace), rules);
      return { found: { path: file, text: startOf(file) }, problems };
    } catch (error) {
      if (codeOf(error) !== 'ENOTDIR')
        problems.push(`${displayPath(workspace, file)} is left out: ${messageOf(error)}`);
    }
  }
  return { problems };
}

/** The text goes to the provider unasked, so a link must not lead to what an agent would have to ask for. */
function checkLink(file: string, workspace: string, { userRules, projectRules }: Rules): void {
  const target = realPath(workspace, file);
  if (!isInside(workspace, target)) throw new Refusal('it links to a file outside the workspace.');
  if (target === path.join(realPath(workspace, path.dirname(file)), path.basename(file))) return;
  const shown = displayPath(workspace, target);
  if (SECRET_FILE.test(path.basename(target).toLowerCase()) || /(?:^|\/)\.git\//i.test(shown)) {
    throw new Refusal(`it links to ${shown}, which may hold secrets.`);
  }
  for (const rules of [userRules, projectRules]) {
    const rule = findRule(rules, { kind: 'read', path: target }, { workspace, mainFolder: workspace, inside: [] });
    if (rule?.action === 'deny' || (rule?.action === 'ask' && !isCatchAll(rule.pattern))) {
      throw new Refusal(`it links to ${shown}, which a rule keeps agents from reading.`);
    }
  }
}

function startOf(file: string): string {
  const bytes = Buffer.alloc(MOST_BYTES + 1);
  const descriptor = openSync(file, 'r');
  try {
    const length = readSync(descriptor, bytes);
    const start = new TextDecoder().decode(bytes.subarray(0, Math.min(length, MOST_BYTES)));
    const text = start.replaceAll('\r\n', '\n').trim();
    return length > MOST_BYTES ? `${text}\n[Cut at 32 kB. Read the file for the rest.]` : text;
  } finally {
    closeSync(descriptor);
  }
}
