import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { onlyReads, OUTSIDE, type Access, type PathAccess } from '../permissions/access';
import { decide, sourcesOf, type Policy } from '../permissions/decide';
import { boundariesIn, boundariesOutside, decidingRule, pathAccess, pathRules } from '../permissions/denied-paths';
import type { Found, Search } from '../permissions/denied-paths';
import { isCatchAll } from '../permissions/match';
import { Refusal } from '../protocol/errors';
import { NO_HOOKS } from '../workspace/checkouts';
import { tryGit } from '../workspace/git';
import { artifactsFolder, displayPath, isInside } from '../workspace/paths';
import { upwardsFrom, type Boundary } from '../workspace/sandbox-boundaries';
import type { Confinement } from '../workspace/sandbox-walls';
import type { Environment } from '../workspace/storage';
import type { Rights } from './host-command';

const LONGEST_TURN_MS = 10;

/** Where rules close paths to one confined line, going by the files as they are now. */
export async function deniedPlaces(
  policy: Policy,
  accesses: readonly Access[],
  rights: Rights,
  env: Environment,
): Promise<NonNullable<Confinement['denied']>> {
  const { workspace, mainFolder } = policy.places;
  const checkouts = [...new Set([workspace, mainFolder])];
  const [reading, editing] = [searchFor('read', policy, accesses), searchFor('edit', policy, accesses)];
  const find = async (search: Search, roots: string[]) =>
    search.rules.length === 0
      ? []
      : collect([boundariesOutside(checkouts, search), ...roots.map((root) => boundariesIn(root, search))]);

  const written = [
    ...(rights.mayEdit ? [workspace] : []),
    ...(rights.mayEditArtifacts ? [artifactsFolder(mainFolder)] : []),
  ];
  const edit = onlyReads(accesses) ? [] : await find(editing, written);
  const read = (await find(reading, checkouts)).filter(({ missing }) => !missing);
  return {
    // A missing path gets a folder in its place, which would trip an app that looks for an optional `.env.local`.
    edit: edit.filter((found) => found.missing !== 'file' || !reading.isClosed(found.path)),
    read: await asGitNeeds(read, accesses, workspace, env),
  };
}

function searchFor(kind: PathAccess['kind'], policy: Policy, accesses: readonly Access[]): Search {
  const { places } = policy;
  // A rule about everything outside, or about all reading, is for the tools: no program could start under it.
  const about = (rules: Policy['user']) => {
    const found = pathRules(
      rules.filter((rule) => rule.subject !== OUTSIDE || !isCatchAll(rule.pattern)),
      kind,
      'deny',
    );
    return found.every((rule) => isCatchAll(rule.pattern)) ? [] : found;
  };
  const own = sourcesOf(policy).map(about);
  const inherited = policy.ancestors.map(({ rules }) => about(rules.filter((rule) => !isCatchAll(rule.pattern))));
  const named = accesses.flatMap((access) => (access.kind === kind ? access.path : []));
  const isClosed = (file: string) => {
    const access = pathAccess(kind, file);
    const denies = (rules: Policy['user']) => decidingRule(rules, access, places)?.action === 'deny';
    if (own.some(denies)) return true;
    // What an ancestor is denied asks, so a line that names such a path has been approved.
    if (!inherited.some(denies) || decide(access, policy).action === 'allow') return false;
    const place = path.basename(file) === 'any file' ? path.dirname(file) : file;
    return !named.some((approved) => isInside(place, approved));
  };
  return { rules: [...own, ...inherited].flat(), places, isClosed };
}

/** Other agents go on while a large checkout is searched. */
async function collect(searches: Iterable<Found | undefined>[]): Promise<Found[]> {
  const all: Found[] = [];
  let since = performance.now();
  for (const search of searches) {
    for (const found of search) {
      if (found) all.push(found);
      if (performance.now() - since < LONGEST_TURN_MS) continue;
      await nextTurn();
      since = performance.now();
    }
  }
  return all;
}

/** Git takes a hidden file that it tracks for deleted, and would commit that. It has the content in any case. */
async function asGitNeeds(hidden: Boundary[], accesses: readonly Access[], cwd: string, env: Environment) {
  const commands = accesses.filter((access) => access.kind === 'bash');
  const isGit = ({ disguises }: (typeof commands)[number]) => disguises.some((text) => text.startsWith('git '));
  const closed = new Set(hidden.filter((one) => one.closed && isInside(cwd, one.path)).map((one) => one.path));
  if (closed.size === 0 || !commands.some(isGit)) return hidden;
  const list = async (...options: string[]) => {
    const names = await tryGit([...NO_HOOKS, 'ls-files', '-z', ...options], { cwd, env });
    return (names ?? '').split('\0').flatMap((name) => (name ? path.resolve(cwd, name) : []));
  };
  const holderOf = (among: Set<string>, file: string) => [...upwardsFrom(file)].filter((place) => among.has(place));
  const tracked = new Set((await list()).flatMap((file) => holderOf(closed, file)));
  const [example] = tracked;
  if (example === undefined) return hidden;
  if (!commands.every((command) => command.readOnly || isGit(command))) {
    const shown = displayPath(cwd, example);
    throw new Refusal(
      `Nothing was run. A rule hides ${shown} from commands, but git needs it. Run git in a call of its own.`,
    );
  }
  const untracked = (await list('--others', '--directory')).filter((file) => holderOf(tracked, file).length > 0);
  return [
    ...hidden.filter((one) => !tracked.has(one.path)),
    ...untracked.map((file) => ({ path: file, closed: true })),
  ];
}
