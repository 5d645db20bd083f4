import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parseShell, valueOf } from '../permissions/shell-syntax';
import { programOf, scriptsOf, unwrap } from '../permissions/wrappers';
import { foldersAbove, isFile, realPath, repositoryTop } from '../workspace/paths/paths';
import { isOnOtherShare } from '../workspace/paths/spelling';
import { mayRewrite, rewriteOf, type Ecosystem } from './manifest-commands';

const MOST_FOLDERS = 32;
const MOST_NESTING = 3;

/** The manifests and git indexes that a line rewrites: a label for each, by a key that names it on this machine. */
export async function manifestsOf(line: string, cwd: string): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  const add = async (text: string, starts: string[], depth: number): Promise<void> => {
    if (depth > MOST_NESTING || !mayRewrite(text)) return;
    const { parts, isChain } = await parseShell(text);
    let folders = starts;
    const from = (target: string) =>
      isOnOtherShare(cwd, target) ? folders : folders.map((folder) => realPath(folder, target));
    for (const { words } of parts.filter((part) => part.kind === 'command')) {
      const inner = unwrap(words);
      if (/^(?:cd|pushd)$/.test(programOf(inner)) && inner[1]?.literal) {
        // Outside a chain, a `cd` may fail or end with its subshell.
        folders = [...new Set([...(isChain ? [] : folders), ...from(inner[1].text)])].slice(0, MOST_FOLDERS);
      }
      for (const script of scriptsOf(inner)) await add(valueOf(script), folders, depth + 1);
      const rewrite = rewriteOf(words);
      if (!rewrite) continue;
      const { ecosystem, target, isGlobal } = rewrite;
      const roots = isGlobal ? [''] : from(target).map((folder) => rootOf(ecosystem, folder, cwd));
      for (const root of roots)
        found.set(`${ecosystem.label}\0${root}`, isGlobal ? 'global packages' : ecosystem.label);
    }
  };
  await add(line, [cwd], 0);
  return found;
}

/** The monorepo's root, or else the nearest project. The search ends at the checkout's top, so worktrees stay apart. */
function rootOf({ manifests, roots = {} }: Ecosystem, start: string, cwd: string): string {
  const above = foldersAbove(path.join(start, 'file'));
  const top = repositoryTop(start) ?? above.find((folder) => folder === cwd);
  const folders = top ? above.slice(0, above.indexOf(top) + 1) : above;
  const isRoot = (folder: string) =>
    Object.entries(roots).some(([name, mark]) => {
      const file = path.join(folder, name);
      return isFile(file) && mark.test(readFileSync(file, 'utf8'));
    });
  const isProject = (folder: string) => manifests.some((name) => existsSync(path.join(folder, name)));
  return folders.findLast(isRoot) ?? folders.find(isProject) ?? (manifests.length > 0 ? start : (top ?? start));
}
