import { subtreeOf } from '../protocol/state';
import type { RecordedChange } from '../protocol/work';
import { loadContent } from '../workspace/contents';
import type { Entry } from '../workspace/entries';
import { gitBytes, NO_HOOKS, parseBlobs, tryGit, type GitOptions } from '../workspace/git';
import { OwnRepository } from '../workspace/own-repository';
import { displayPath } from '../workspace/paths';
import { mergeEntry, sameContent, type Edit } from '../workspace/three-way';
import { byPath } from './changes';
import type { Actor } from './engine';

/** Commands that can put a committed version in a file's place, or remove what git does not track. */
const DISCARDS =
  /\bgit\b[^;&|\n]*\s(?:checkout|switch|restore|reset|revert|rebase|bisect|clean|stash|apply|read-tree|archive|(?:show|cat-file)\b[^;&|\n]*:)/;

interface Places {
  /** The worktree. */
  root: string;
  /** A folder in the user's repository. */
  repository: string;
}

/**
 * Edits that give a worktree back the uncommitted work that it started with, where git has taken that out, as
 * `git reset --hard origin/main` does. Without them, the merge would take it out of the parent's checkout too.
 */
export async function discardedByGit(actor: Actor, { root, repository }: Places, work: Edit[]): Promise<Edit[]> {
  const { state, memory, host, paths } = actor.engine;
  const call = { env: host.env, signal: actor.signal };
  const { names: tracked, left } = await new OwnRepository(root, call).start();
  const commands = subtreeOf(state, actor.id).flatMap((member) => memory.of(member.id).commands);
  if (!left && !commands.some(({ text }) => DISCARDS.test(text))) return [];

  const names = work.map(({ file }) => displayPath(root, file));
  const committed = await committedVersions(names, { ...call, cwd: repository });
  const writes = byPath([...memory.work.changes.values()]);
  const load = async (digest?: string) => (digest ? { bytes: await loadContent(paths.contents, digest) } : undefined);
  const repairs: Edit[] = [];
  for (const { file, from: given, to: now } of work) {
    const name = displayPath(root, file);
    const old = committed.get(name);
    if (sameContent(old, given)) continue;
    const lacksIt = (entry?: Entry) => {
      const reverted = mergeEntry(entry, { from: given, to: old });
      return !entry || (reverted.clean && sameContent(reverted.entry, entry));
    };
    const isSuspect = left || (now ? lacksIt(now) : !tracked.has(name));
    const tookItOut = async ({ before, after }: RecordedChange) =>
      !lacksIt(await load(before)) && lacksIt(await load(after));
    // What a file tool took out was meant to go.
    if (isSuspect && !(await Promise.all((writes.get(file) ?? []).map(tookItOut))).includes(true)) {
      repairs.push({ file, from: old, to: given });
    }
  }
  return repairs;
}

/** Those of the files that the repository's last commit has. */
async function committedVersions(names: string[], options: GitOptions): Promise<Map<string, Entry>> {
  const wanted = new Set(names);
  const listing = (await tryGit([...NO_HOOKS, 'ls-tree', '-r', '-z', '--full-tree', 'HEAD'], options)) ?? '';
  const found = [...listing.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g)].filter(([, , , name = '']) => wanted.has(name));
  const input = found.map(([, , blob]) => `${blob}\n`).join('');
  const contents = parseBlobs(await gitBytes([...NO_HOOKS, 'cat-file', '--batch'], { ...options, input }));
  const versions = new Map<string, Entry>();
  for (const [, mode, blob = '', name = ''] of found) {
    const bytes = contents.get(blob);
    if (bytes) versions.set(name, { bytes, kind: mode === '120000' ? 'link' : undefined });
  }
  return versions;
}
