import { ripgrep } from '../workspace/process/ripgrep';
import { isSecretFile } from './secret-files';
import { literal, type Secret } from './values';

/** Bounds the search in a folder that is no project, such as the home folder. */
const LONGEST_SEARCH_MS = 5000;

/** Whether the project's files use a password as an ordinary word. When that cannot be told, they do not. */
export async function isUsedIn(folder: string, { value, after }: Secret): Promise<boolean> {
  // Other users of the machine can read a process's arguments, so ripgrep gets only the word's two ends.
  const outline = `${value.slice(0, 2)}\\w{${value.length - 3}}${value.slice(-1)}`;
  const asWord = new RegExp(`${literal(value)}(?<!${after}${literal(value)})`);
  const args = ['--null', '--with-filename', '--max-filesize=1M', '--glob=!node_modules', '-e', outline, '.'];
  try {
    for await (const hit of ripgrep(args, folder, AbortSignal.timeout(LONGEST_SEARCH_MS))) {
      const [file = '', line = ''] = hit.split('\0');
      if (!isSecretFile(file) && asWord.test(line)) return true;
    }
    return false;
  } catch {
    return false;
  }
}
