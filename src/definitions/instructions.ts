import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { isInside, realPath } from '../workspace/paths';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MOST_BYTES = 32_000;

export interface Instructions {
  path: string;
  text: string;
}

/** A folder's `AGENTS.md`, or else its `CLAUDE.md`. A link that leaves the workspace is not followed. */
export function instructionsIn(folder: string, workspace: string): Instructions | undefined {
  const file = NAMES.map((name) => path.join(folder, name)).find(
    (candidate) =>
      statSync(candidate, { throwIfNoEntry: false })?.isFile() && isInside(workspace, realPath(folder, candidate)),
  );
  if (!file) return undefined;
  const bytes = readFileSync(file);
  const text = new TextDecoder().decode(bytes.subarray(0, MOST_BYTES)).replaceAll('\r\n', '\n').trim();
  return {
    path: file,
    text: bytes.length > MOST_BYTES ? `${text}\n[Cut at 32 kB. Read the file for the rest.]` : text,
  };
}
