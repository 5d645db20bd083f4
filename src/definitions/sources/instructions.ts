import { statSync } from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, Refusal } from '../../protocol/errors';
import { readText } from '../../workspace/files/read-text';
import { displayPath, isInside, realPath } from '../../workspace/paths/paths';
import { linkProblem, type ReadRules } from './links';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MOST_BYTES = 32_000;

export interface Instructions {
  found?: { path: string; text: string };
  /** For the user: each file that was left out, and why. */
  problems: string[];
}

/** A folder's `AGENTS.md`, or else its `CLAUDE.md`. */
export function instructionsIn(folder: string, workspace: string, rules: ReadRules): Instructions {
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

function checkLink(file: string, workspace: string, rules: ReadRules): void {
  const target = realPath(workspace, file);
  if (!isInside(workspace, target)) throw new Refusal('it links to a file outside the workspace.');
  if (target === path.join(realPath(workspace, path.dirname(file)), path.basename(file))) return;
  const problem = linkProblem(target, workspace, rules);
  if (problem) throw new Refusal(problem);
}

function startOf(file: string): string {
  const text = readText(file, { lossy: true, mostBytes: MOST_BYTES }).trim();
  return statSync(file).size > MOST_BYTES ? `${text}\n[Cut at 32 kB. Read the file for the rest.]` : text;
}
