import path from 'node:path';
import { valuesOf, type Effects } from './known-commands';
import type { Word } from './shell-syntax';

const READS = new Set(
  'status diff log show blame ls-files ls-tree rev-parse rev-list merge-base shortlog describe'.split(' '),
);
/** Options that make a reading subcommand write, run something, or read files that are not among its operands. */
const UNSAFE_OPTION = /^--(?:ou|ext|textc|cont|no-index)|^-[OS]/;
const ONLY_LISTS =
  /^(?:branch(?: (?:-a|-r|-vv?|--list|--show-current))*|remote(?: -v)?|stash list|worktree list|tag(?: -l| --list)?)$/;

/** Subcommands that discard or replace files which they were not told about, with what makes one harmless. */
const DISTURBS: Record<string, ((options: string) => boolean) | undefined> = {
  stash: (options) => !/^(?:list|show|create)\b/.test(options),
  reset: (options) => /--(?:ha|me|k)/.test(options),
  clean: (options) => !/(?:^| )(?:-[a-zA-Z]*n|--dry-run)/.test(options),
  restore: (options) => !/(?:^| )(?:--staged|-S)\b/.test(options) || /(?:^| )(?:--worktree|-\w*W)/.test(options),
  'read-tree': (options) => /(?:^| )-u\b/.test(options),
  ...Object.fromEntries(
    'checkout switch checkout-index sparse-checkout rebase merge pull cherry-pick revert am bisect'
      .split(' ')
      .map((name) => [name, () => true]),
  ),
};

/** The arguments from the subcommand on. */
export function withoutGitOptions(args: Word[]): Word[] {
  let start = 0;
  for (let option; (option = args[start]?.text)?.startsWith('-');) {
    start += /^(?:-C|-c|--git-dir|--work-tree|--namespace)$/.test(option ?? '') ? 2 : 1;
  }
  return args.slice(start);
}

export function gitEffects(args: Word[]): Effects {
  const words = withoutGitOptions(args);
  const [subcommand = '', ...options] = words.map((word) => word.text);
  const own = args.slice(0, args.length - words.length);
  const folders = valuesOf(/^-C$/, own);
  const isHarmless = (word: Word) => word.text === '--no-pager' || word.text === '-C' || folders.includes(word);
  const inFolder = (word: Word) => folders.reduceRight(joined, word);
  const entered = folders.length > 0 ? [inFolder({ text: '.', literal: true })] : [];
  const plain = args.every((word) => word.literal) && own.every(isHarmless);
  const nothing: Effects = { readOnly: false, reads: [], writes: [] };

  if (READS.has(subcommand)) {
    const operands = words
      .slice(1)
      .filter((word, index) => !word.text.startsWith('-') && !isPatternAfter(words[index]));
    return {
      readOnly: plain && !options.some((option) => UNSAFE_OPTION.test(option)),
      // `git show HEAD:.env` names a file after the colon.
      reads: [...entered, ...operands.map((word) => inFolder({ ...word, text: word.text.replace(/^[^:]*:/, '') }))],
      writes: valuesOf(/^--output(?:=|$)/, words).map(inFolder),
    };
  }
  if (changesConfiguration(subcommand, options)) {
    return {
      ...nothing,
      writes: [{ text: options.includes('--global') ? '~/.gitconfig' : '.git/config', literal: true }],
    };
  }
  const lists = plain && ONLY_LISTS.test([subcommand, ...options].join(' '));
  return { ...nothing, readOnly: lists, reads: lists ? entered : [] };
}

/** A path as it is meant after `-C folder`. */
function joined(file: Word, folder: Word): Word {
  if (path.isAbsolute(file.text) || file.text.startsWith('~') || folder.text === '') return file;
  return folder.literal ? { ...file, text: `${folder.text}/${file.text}` } : { text: file.text, literal: false };
}

const isPatternAfter = (word?: Word) => /^(?:--grep|-[SGL])$/.test(word?.text ?? '');

function changesConfiguration(subcommand: string, options: string[]): boolean {
  if (subcommand === 'remote') return /^(?:add|remove|rm|rename|set-url)$/.test(options[0] ?? '');
  if (subcommand !== 'config' || options.some((option) => /^(?:get|list|--get.*|--list|-l|-f|--file)$/.test(option))) {
    return false;
  }
  return options.filter((option) => /^[^-]|^--(?:unset|remove)/.test(option)).length > 1;
}

/** Whether the command, spelled without git's own options, can undo what another agent is writing. */
export function disturbsCheckout(command: string): boolean {
  const [program, subcommand = '', ...options] = command.split(' ');
  return program === 'git' && Object.hasOwn(DISTURBS, subcommand) && Boolean(DISTURBS[subcommand]?.(options.join(' ')));
}
