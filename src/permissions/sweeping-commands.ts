import { realPath } from '../workspace/paths/paths';
import type { Sweep } from './access';
import { withoutGitOptions } from './git-commands';
import { operandsOf, valuesOf, type Effects } from './known-commands';
import { namesPaths } from './shell-paths';
import { valueOf, type Word } from './shell-syntax';
import { programOf } from './wrappers';

interface SweepingCommand {
  program: string;
  args: Word[];
  effects: Effects;
  folder: string;
  /** The command's line hands names through xargs to a program that changes files. */
  feeds: boolean;
}

type Reach = Omit<Sweep, 'folder'>;

const HERE: Word = { text: '.', literal: true };
const CHANGES =
  /(?:^|[\s/;&|])(?:(?:rm|rmdir|unlink|shred|mv|truncate|chmod|chown|touch)(?:\s|$)|(?:sed|perl) (?:-\S+ )*-\w*i)/;
const SHOWS = /(?:^|[\s/;&|])(?:cat|head|tail|grep|sed|awk|cp|base64)\s/;
const TRACKED = ['ls-files', '-z', '--full-name'];
const CHANGED = ['diff', '-z', '--name-only', '--no-renames'];
const UNTRACKED = [...TRACKED, '--others', '--directory', '--no-empty-directory'];
const NOT_IGNORED = '--exclude-standard';

const textOf = (words: Word[]) => words.map(valueOf).join(' ');
const namesFiles = (word: Word) => namesPaths(word) && !word.text.startsWith('/dev/');
const orHere = (words: Word[]) => (words.length > 0 ? words : [HERE]);

export function feedsChanges(words: Word[]): boolean {
  return words.slice(0, 4).some((word) => programOf([word]) === 'xargs') && CHANGES.test(textOf(words));
}

/** The files that a well-known command reaches without naming each, as `rm -r` and `git clean` do. */
export function sweepsOf(command: SweepingCommand): Sweep[] {
  if (command.program === 'git') return gitSweeps(command);
  return reachOf(command)
    .map((reach) => ({ ...reach, folder: command.folder, targets: reach.targets?.filter(namesFiles) }))
    .filter(({ targets }) => targets?.length);
}

function reachOf({ program, args, effects, feeds }: SweepingCommand): Reach[] {
  const has = (option: RegExp) => args.some(({ text }) => option.test(text));
  const recurses = has(/^-[a-zA-Z]*[rR]|^--(?:dereference-)?rec/);
  const operands = operandsOf(program, args);
  const { writes, sources = [] } = effects;
  const change = (targets: Word[], more?: Partial<Reach>): Reach => ({ kind: 'edit', targets, ...more });
  const read = (targets: Word[], more?: Partial<Reach>): Reach => ({ kind: 'read', targets, rough: true, ...more });
  const globs = (option: RegExp) => valuesOf(option, args).map(valueOf);
  const except = globs(/^--exclude(?:-dir)?(?:=|$)/).map((glob) => glob.replace(/^\.\/|\/$/g, ''));
  if (feeds && /^(?:ls|echo|printf)$/.test(program)) return [change(operands, { rough: true })];

  switch (program) {
    case 'rm':
    case 'chmod':
    case 'chown':
      return [
        recurses
          ? change(writes)
          : change(
              writes.filter((word) => word.glob),
              { shallow: true },
            ),
      ];
    case 'rimraf':
    case 'trash':
    case 'shred':
      return [change(operands)];
    case 'mv':
    case 'cp': {
      const destination = change(
        writes.filter((word) => !sources.includes(word)),
        { sources },
      );
      return [destination, read(sources), ...(program === 'mv' ? [change(sources)] : [])];
    }
    case 'rsync': {
      // A slash at the end stands for the folder's content.
      const from = operands.slice(0, -1).map((word) => ({ ...word, text: word.text.replace(/\/$/, '/.') }));
      const to = change(operands.slice(-1), { rough: true, except, ...(!has(/^--del/) && { sources: from }) });
      return [to, read(from, { except })];
    }
    case 'find': {
      const action = args.findIndex(({ text }) => /^-(?:exec|ok)/.test(text));
      const executed = action < 0 ? '' : textOf(args.slice(action));
      const more = { names: namesOf(args), rough: true };
      if (feeds || has(/^-delete$/) || CHANGES.test(executed)) return [change(orHere(operands), more)];
      return SHOWS.test(executed) ? [read(orHere(operands), more)] : [];
    }
    case 'grep':
    case 'diff': {
      const names = globs(/^--include(?:=|$)/).map((glob) => [glob]);
      return recurses ? [read(orHere(operands), { except, ...(names.length > 0 && { names }) })] : [];
    }
    case 'rg': {
      const listings = has(/^-u|^--no-ignore/) ? undefined : [[...TRACKED, '--cached', '--others', NOT_IGNORED]];
      return has(/^--files$/)
        ? []
        : [read(orHere(operands), { listings, except: has(/^--hidden|^-uu/) ? [] : ['.*'] })];
    }
    case 'tar':
    case 'zip':
    case 'unzip': {
      const into = valuesOf(/^(?:-C|-d|--directory)(?:=|$)/, args);
      const unpacks = program === 'unzip' || (program === 'tar' && /^-?[a-zA-Z]*x|^--ext/.test(args[0]?.text ?? ''));
      return unpacks ? [change(into, { shallow: true })] : [read(operands, { except })];
    }
    default:
      // A pattern may match more files than are checked one by one.
      return [
        change(
          writes.filter((word) => word.glob),
          { shallow: true },
        ),
        read(effects.readOnly ? [] : effects.reads.filter((word) => word.glob), { shallow: true }),
      ];
  }
}

/** The names that find's expression asks for. Other tests only narrow it, and are left out. */
function namesOf(args: Word[]): string[][] | undefined {
  const words = args.map(valueOf);
  const isNegated = (index: number) => /^(?:!|-not)$/.test(words[index - 1] ?? '');
  if (words.some((word, index) => word === '(' && isNegated(index))) return undefined;
  const branches: string[][] = [[]];
  for (const [index, word] of words.entries()) {
    if (/^(?:-o|-or|,)$/.test(word)) branches.push([]);
    else if (word === '-prune' && /^-or?$/.test(words[index + 1] ?? '')) branches.pop();
    else if (/^-i?name$/.test(word) && !isNegated(index)) {
      const name = args[index + 1];
      if (name && namesPaths(name)) branches.at(-1)?.push(name.text);
    }
  }
  return branches;
}

function gitSweeps({ args, folder, feeds }: SweepingCommand): Sweep[] {
  const words = withoutGitOptions(args);
  const entered = valuesOf(/^-C$/, args.slice(0, args.length - words.length));
  if (!entered.every((word) => word.literal)) return [];
  const cwd = entered.reduce((from, { text }) => realPath(from, text), folder);
  const [subcommand = '', ...rest] = words.map(valueOf);
  const listings = gitListings(subcommand, rest, feeds);
  const sweeps: Sweep[] =
    listings.length > 0 ? [{ kind: 'edit', folder: cwd, listings, rough: !words.every(namesPaths) }] : [];
  if (subcommand !== 'mv') return sweeps;
  const operands = operandsOf('mv', words.slice(1)).filter(namesPaths);
  const sources = operands.slice(0, -1);
  return [
    { kind: 'edit', folder: cwd, targets: sources },
    { kind: 'edit', folder: cwd, targets: operands.slice(-1), sources },
  ];
}

/** The git arguments that list the files which a git command would replace or remove. */
function gitListings(subcommand: string, args: string[], feeds: boolean): string[][] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const [mixed, paths] = [args.slice(0, end), args.slice(end + 1)];
  const has = (option: RegExp) => mixed.some((arg) => option.test(arg));
  const isValue = (index: number) => /^(?:-[esmbBcC]|--source|--exclude|--message)$/.test(mixed[index - 1] ?? '');
  const operands = mixed.filter((arg, index) => !arg.startsWith('-') && !isValue(index));
  const named = ['--', ...operands, ...paths];
  const isTrial = has(/^-[a-zA-Z]*n|^--dry-run/);
  const others = (all: boolean) => [...UNTRACKED, ...(all ? [] : [NOT_IGNORED])];

  switch (subcommand) {
    case 'ls-files':
      return feeds ? [[...TRACKED, ...named]] : [];
    case 'rm':
      return isTrial ? [] : [[...TRACKED, ...named]];
    case 'update-index':
      return has(/^--force-remove$/) ? [[...TRACKED, ...named]] : [];
    case 'clean':
      return isTrial ? [] : [[...others(has(/^-[a-zA-Z]*[xX]/)), ...named]];
    case 'restore': {
      if (has(/^(?:--staged|-S)$/) && !has(/^--worktree|^-\w*W/)) return [];
      const source = /(?:^| )(?:-s ?|--source[= ])([^-\s]\S*)/.exec(mixed.join(' '))?.[1];
      return [[...CHANGED, source ?? 'HEAD', ...named]];
    }
    case 'checkout':
    case 'switch':
      if (operands.length + paths.length === 0) return has(/^-f|^--force/) ? [[...CHANGED, 'HEAD']] : [];
      return [[...CHANGED, ...operands, ...(end < args.length ? ['--', ...paths] : [])]];
    case 'reset':
      return has(/^--(?:hard|merge|keep)$/) ? [[...CHANGED, operands[0] ?? 'HEAD', '--']] : [];
    case 'stash': {
      if (!/^(?:push|save|)$/.test(operands[0] ?? '')) return [];
      const limited = ['--', ...(operands[0] === 'push' ? operands.slice(1) : []), ...paths];
      const all = has(/^-[a-z]*a|^--all/);
      const more = all || has(/^-[a-z]*u|^--include-untracked/) ? [[...others(all), ...limited]] : [];
      return [[...CHANGED, 'HEAD', ...limited], ...more];
    }
    default:
      return [];
  }
}
