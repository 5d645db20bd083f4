import { statSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { Refusal } from '../protocol/errors';
import { toPosix } from '../workspace/paths';

export const MOST_RESULTS = 200;

/** Where ripgrep runs, and what it is pointed at, to search a file or a folder. */
export function searchRoot(root: string): { cwd: string; target: string } {
  const stats = statSync(root, { throwIfNoEntry: false });
  if (!stats) throw new Refusal(`${root} does not exist.`);
  return stats.isDirectory() ? { cwd: root, target: '.' } : { cwd: path.dirname(root), target: path.basename(root) };
}

/** Applied to ripgrep's results, because its own `--glob` would bring ignored files back. */
export function fileFilter(pattern: string, folder: string): (file: string) => boolean {
  const matches = picomatch(pattern.includes('/') ? pattern : `**/${pattern}`, { dot: true });
  return (file) => matches(toPosix(path.isAbsolute(pattern) ? file : path.relative(folder, file)));
}
