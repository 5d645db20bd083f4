import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Rights } from '../../exec/run-command';
import { onlyReads, OUTSIDE, type Access, type CommandAccess, type PathAccess } from '../../permissions/access';
import { decide, sourcesOf, type Policy } from '../../permissions/decide';
import {
  boundariesIn,
  boundariesOutside,
  decidingRule,
  pathAccess,
  pathRules,
  type Found,
  type Search,
} from '../../permissions/denied-paths';
import { disturbsCheckout } from '../../permissions/git-commands';
import { isCatchAll } from '../../permissions/match';
import { envFilesIn, isAboutGenerated, isEnvTemplate } from '../../permissions/needed-files';
import { Refusal } from '../../protocol/errors';
import { artifactsFolder, displayPath, isInside } from '../../workspace/paths/paths';
import type { Environment } from '../../workspace/paths/storage';
import { nearest, upwardsFrom, type Boundary } from '../../workspace/sandbox/boundaries';
import { listedAt } from '../../workspace/sandbox/git-view';
import type { Denied } from '../../workspace/sandbox/path-rules';

const LONGEST_TURN_MS = 10;

const isGit = ({ unwrappedForms }: CommandAccess) => unwrappedForms.some((text) => text.startsWith('git '));
const replacesFiles = ({ unwrappedForms }: CommandAccess) =>
  unwrappedForms.some(
    (text) => disturbsCheckout(text) && !/^git (?:stash\b|(?:checkout|switch)(?: -q)? -q?[bc] \S+$)/.test(text),
  );
const onlyLooks = ({ readOnly, unwrappedForms }: CommandAccess) =>
  readOnly || (unwrappedForms.length > 0 && unwrappedForms.every((text) => /^(?:grep|rg) /.test(text)));

/** The paths that rules deny to one sandboxed shell line, going by the files as they are now. */
export async function deniedPlaces(
  policy: Policy,
  accesses: readonly Access[],
  rights: Rights,
  env: Environment,
): Promise<Denied> {
  const { workspace, mainFolder } = policy.places;
  const checkouts = [...new Set([workspace, mainFolder])];
  const commands = accesses.filter((access) => access.kind === 'bash');
  const runsPrograms = !commands.every(onlyLooks);
  const reading = searchFor('read', policy, accesses, (rule) => runsPrograms && isAboutGenerated(rule, policy.places));

  const written = [
    ...(rights.mayEdit ? [workspace] : []),
    ...(rights.mayEditArtifacts ? [artifactsFolder(mainFolder)] : []),
  ];
  const edit = onlyReads(accesses) ? [] : await deniedEdits(policy, accesses, written);
  // Seatbelt can cover a missing file. bubblewrap would need something in its place, which programs would trip over.
  const isAbsent = ({ missing }: Found) => missing === 'file' && process.platform === 'linux';
  const found = (await find(reading, checkouts)).filter(({ missing }) => !missing);
  const isLoaded = runsPrograms && found.length > 0 ? envFilesIn(checkouts) : () => false;
  const read = found.filter((one) => !one.closed || !(isEnvTemplate(one.path) || isLoaded(one.path)));
  const writesWithGit = commands.some((command) => isGit(command) && !command.readOnly);
  const reads = runsPrograms || commands.some(isGit);
  return {
    edit: edit.filter((one) => !isAbsent(one)),
    ...(writesWithGit
      ? await asGitNeeds(read, commands, workspace, env)
      : { read, visibleToGit: [], git: reads ? 'reads' : 'unused' }),
  };
}

/** The places at and below the `roots`, and outside the checkouts, that rules close to edits or open again. */
export function deniedEdits(policy: Policy, accesses: readonly Access[], roots: string[]): Promise<Found[]> {
  const isWaived = (rule: Policy['user'][number]) => Boolean(rule.implied) && isAboutGenerated(rule, policy.places);
  return find(searchFor('edit', policy, accesses, isWaived), roots);
}

async function find(search: Search, roots: string[]): Promise<Found[]> {
  if (search.rules.length === 0) return [];
  const { workspace, mainFolder } = search.places;
  const outside = boundariesOutside([...new Set([workspace, mainFolder])], search);
  return collect([outside, ...roots.map((root) => boundariesIn(root, search))]);
}

function searchFor(
  kind: PathAccess['kind'],
  policy: Policy,
  accesses: readonly Access[],
  isWaived: (denial: Policy['user'][number]) => boolean = () => false,
): Search {
  const { places } = policy;
  // A rule about everything outside, or about all reading, is for the tools: no program could start under it.
  const about = (rules: Policy['user']) => {
    const found = pathRules(
      rules.filter((rule) =>
        rule.subject === OUTSIDE ? !isCatchAll(rule.pattern) : rule.action !== 'deny' || !isWaived(rule),
      ),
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

/** Runs the searches, and yields to the event loop so that other agents go on in a large checkout. */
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

/**
 * Shows git the hidden files that it tracks, or it would commit them as deleted. It has their committed text anyway.
 */
async function asGitNeeds(
  hidden: Boundary[],
  commands: CommandAccess[],
  checkout: string,
  env: Environment,
): Promise<Pick<Denied, 'read' | 'visibleToGit' | 'git'>> {
  const isClosed = new Map(hidden.map((one) => [one.path, one.closed]));
  const closed = new Set(hidden.filter((one) => one.closed && isInside(checkout, one.path)).map((one) => one.path));
  const list = async (places: Set<string>, ...options: string[]) =>
    (await listedAt([...places], ['ls-files', ...options], { checkout, env })).filter((file) =>
      nearest(isClosed, file),
    );
  const holderOf = (among: Set<string>, file: string) => [...upwardsFrom(file)].filter((place) => among.has(place));
  const visibleToGit = await list(closed);
  const tracked = new Set(visibleToGit.flatMap((file) => holderOf(closed, file)));
  const [example] = tracked;
  if (example === undefined) return { read: hidden, visibleToGit: [], git: 'writes' };
  if (!commands.every((command) => command.readOnly || isGit(command))) {
    if (!commands.some(replacesFiles)) return { read: hidden, visibleToGit: [], git: 'mixed' };
    const shown = displayPath(checkout, example);
    throw new Refusal(
      `Nothing was run. A rule hides ${shown} from commands, but git may have to replace it. Run git in a call of its own.`,
    );
  }
  const untracked = (await list(tracked, '--others', '--directory')).filter(
    (file) => holderOf(tracked, file).length > 0,
  );
  const kept = hidden.filter((one) => !tracked.has(one.path));
  return { read: [...kept, ...untracked.map((file) => ({ path: file, closed: true }))], visibleToGit, git: 'writes' };
}
