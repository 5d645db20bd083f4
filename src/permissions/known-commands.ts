import type { Word } from './shell-syntax';

/** What Swarm knows about a program from its arguments. */
export interface Effects {
  readOnly: boolean;
  reads: Word[];
  writes: Word[];
}

/** These take no paths. */
const PRINTS = new Set(['pwd', 'echo', 'true', 'false', 'which', 'uname', 'whoami', 'basename', 'dirname']);
/** These show names and sizes, never content. */
const LISTS = new Set(['cd', 'ls', 'stat', 'du', 'wc', 'find']);
const SHOWS_CONTENT = new Set(['cat', 'head', 'tail', 'grep', 'diff']);
const GIT_READS = new Set(['status', 'diff', 'log', 'show', 'blame', 'ls-files', 'rev-parse']);
const WRITES_EVERY_OPERAND = new Set(['rm', 'rmdir', 'mv', 'touch', 'mkdir', 'tee', 'truncate', 'unlink']);
const WRITES_LAST_OPERAND = new Set(['cp', 'ln', 'install', 'chmod']);

/** Options that make a reading program write, run something, or read files that are not among its operands. */
const UNSAFE_OPTION: Record<string, RegExp | undefined> = {
  find: /^-(?:exec|ok|delete|fprint|fls|files0)/,
  git: /^--(?:ou|ext|textc|cont|no-index)|^-[OS]./,
  grep: /^-[^-]*[rRdf]|^--(?:rec|der|dir|file=)/,
  diff: /^-[^-]*r|^--(?:rec|from|to)/,
  wc: /^--f/,
  du: /^--f/,
};

export function effectsOf(program: string, args: Word[]): Effects {
  const operands = args.filter((word) => !word.text.startsWith('-'));
  const unsafe = args.some((word) => UNSAFE_OPTION[program]?.test(word.text));
  const literal = args.every((word) => word.literal);
  const reading = (reads: Word[], known: boolean): Effects => ({ readOnly: known && !unsafe, reads, writes: [] });
  const writing = (writes: Word[], reads: Word[] = []): Effects => ({ readOnly: false, reads, writes });

  if (PRINTS.has(program)) return reading([], literal);
  if (LISTS.has(program))
    return reading(
      operands,
      args.every((word) => word.literal || word.glob),
    );
  if (program === 'grep' && !args.some((word) => /^-[^-]*e|^--reg/.test(word.text))) {
    return reading(operands.slice(1), literal);
  }
  if (SHOWS_CONTENT.has(program)) return reading(operands, literal);
  if (program === 'git' && GIT_READS.has(args[0]?.text ?? '')) {
    // `git show HEAD:.env` names a file after the colon.
    const paths = operands.slice(1).map((word) => ({ ...word, text: word.text.replace(/^[^:]*:/, '') }));
    return reading(paths, literal);
  }
  if (WRITES_EVERY_OPERAND.has(program)) return writing(operands);
  if (WRITES_LAST_OPERAND.has(program))
    return writing(operands.slice(-1), program === 'cp' ? operands.slice(0, -1) : []);
  if ((program === 'sed' || program === 'perl') && args.some((word) => /^-[a-z]*i|^--in-place/i.test(word.text))) {
    return writing(operands.filter((word) => word.text !== '').slice(1));
  }
  return writing([]);
}
