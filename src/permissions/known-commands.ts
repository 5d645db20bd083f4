import type { Word } from './shell-syntax';

/** What Swarm knows about a program from its arguments. */
export interface Effects {
  readOnly: boolean;
  reads: Word[];
  writes: Word[];
  /** Those of `writes` that go away, with everything in them. */
  removes?: Word[];
  /** What is copied or moved to the rest of `writes`. */
  sources?: Word[];
}

const set = (names: string) => new Set(names.split(' '));
const byProgram = (options: Record<string, RegExp>) => new Map(Object.entries(options));

/** Programs that take no paths. */
const PRINTS = set('pwd echo true false which uname whoami basename dirname tr');
/** Programs that show names and sizes, never content. */
const LISTS = set('cd ls stat du wc find tree realpath readlink');
const SHOWS_CONTENT = set('cat head tail grep diff sort uniq cut nl tac');
/** Programs whose operands count as reads, but that can do too much else to run unasked. */
const ALSO_READS = set('sed awk rg jq less more base64 xxd od hexdump strings source .');
/** Programs whose first operand is a pattern or a script, unless an option has given it. */
const TAKES_A_SCRIPT = set('grep rg sed awk jq perl');
const WRITES_EVERY_OPERAND = set('rmdir touch mkdir tee truncate unlink');
const COPIES = set('cp ln install');

/** Options that make a reading program write, run something, or read files that are not among its operands. */
const UNSAFE_OPTION = byProgram({
  find: /^-(?:exec|ok|delete|fprint|fls|files0|L$|follow)/,
  grep: /^-[^-]*[rRdf]|^--(?:rec|der|dir|file)/,
  diff: /^-[^-]*r|^--(?:rec|from|to)/,
  wc: /^--f/,
  du: /^--f/,
  sort: /^-[^-]*[oT]|^--(?:o|co|fi|t|ra)/,
  tree: /^-[^-]*[oRlH]|^--(?:fromf|fromt|h[io]|infof|gitf)/,
});

/** Options whose value is the next word, and is not a file that the program reads. */
const TAKES_A_VALUE = byProgram({
  grep: /^-[A-Za-z]*e$|^-[ABCm]$|^--(?:regexp|include|exclude|exclude-dir)$/,
  rg: /^-[eABCmgtT]$|^--(?:regexp|glob|type)$/,
  sed: /^-[Enr]*e$|^--expression$/,
  perl: /^-[a-z0-9]*e$/,
  awk: /^-[Fv]$/,
  head: /^-[nc]$/,
  tail: /^-[nc]$/,
  cut: /^-[dfc]$/,
  sort: /^-[tk]$/,
  tree: /^-[LIP]$/,
  mkdir: /^-m$/,
  install: /^-[mog]$/,
  touch: /^-[drt]$|^--(?:date|reference)$/,
  truncate: /^-s$/,
  rsync: /^-e$|^--(?:exclude|include|filter)$/,
});
const GIVES_THE_SCRIPT = /^-[A-Za-z0-9]*[ef]$|^-e.|^--(?:reg|expr|file)/;

/** The option that names the file which a program writes. */
const OUTPUT_OPTION = byProgram({
  sort: /^(?:-o|--output)(?:=|$)/,
  curl: /^(?:-[A-Za-z]*o|--output)$/,
  wget: /^(?:-[A-Za-z]*O|--output-document)(?:=|$)/,
  dd: /^of=/,
});

export function effectsOf(program: string, args: Word[]): Effects {
  const operands = operandsOf(program, args);
  const safe = !args.some((word) => UNSAFE_OPTION.get(program)?.test(word.text));
  const literal = args.every((word) => word.literal);
  const nothing: Effects = { readOnly: false, reads: [], writes: valuesOf(OUTPUT_OPTION.get(program), args) };

  if (PRINTS.has(program)) return { ...nothing, readOnly: literal };
  if (LISTS.has(program)) {
    // A pattern can expand into an option, and find has options that write.
    const known = literal || (program !== 'find' && args.every((word) => word.literal || word.glob));
    return { ...nothing, reads: operands, readOnly: safe && known };
  }
  if (program === 'uniq' && args.slice(0, -1).some((word) => !/^-(?!-$)./.test(word.text))) {
    // uniq writes to its second operand.
    return {
      ...nothing,
      reads: operands.slice(0, 1),
      writes: operands.filter((word) => !/^\d+$/.test(word.text)).slice(1),
    };
  }
  if (program === 'sed' && onlyPrintsLines(args)) {
    return { ...nothing, reads: operands, readOnly: literal };
  }
  if (SHOWS_CONTENT.has(program)) return { ...nothing, reads: operands, readOnly: safe && literal };
  if ((program === 'sed' || program === 'perl') && args.some((word) => /^-[a-zE0]*i|^--in-place/.test(word.text))) {
    return { ...nothing, writes: operands };
  }
  if (ALSO_READS.has(program)) return { ...nothing, reads: operands };
  if (program === 'rm') return { ...nothing, writes: operands, removes: operands };
  if (WRITES_EVERY_OPERAND.has(program)) return { ...nothing, writes: operands };
  if (program === 'chmod' || program === 'chown') return { ...nothing, writes: operands.slice(1) };
  if (program === 'mv') {
    const { sources, target } = sourcesAndTarget(args, operands);
    return { ...nothing, sources, writes: [...sources, ...target], removes: sources };
  }
  if (COPIES.has(program)) {
    const { sources, target } = sourcesAndTarget(args, operands);
    return { ...nothing, sources, writes: target, reads: program === 'ln' ? [] : sources };
  }
  return nothing;
}

/** Whether the arguments are like `sed -n 10,20p FILE`. Other scripts can write files and run commands. */
function onlyPrintsLines([quiet, script, ...files]: Word[]): boolean {
  const isRange = /^\d+(?:,(?:\d+|\$))?p$/.test(script?.text ?? '');
  return quiet?.text === '-n' && isRange && files.every((word) => !word.text.startsWith('-'));
}

function sourcesAndTarget(args: Word[], operands: Word[]): { sources: Word[]; target: Word[] } {
  const folders = valuesOf(/^(?:-t|--target-directory)(?:=|$)/, args);
  const target = folders.length > 0 ? folders : operands.slice(-1);
  return { sources: operands.filter((word) => !target.includes(word)), target };
}

/** The arguments that name files. */
export function operandsOf(program: string, args: Word[]): Word[] {
  if (program === 'find') {
    const test = args.findIndex((word) => /^(?:-(?![HLP]$)|[(!])/.test(word.text));
    return args.slice(0, test < 0 ? undefined : test).filter((word) => !word.text.startsWith('-'));
  }
  const end = args.findIndex((word) => word.text === '--');
  const [mixed, rest] = end < 0 ? [args, []] : [args.slice(0, end), args.slice(end + 1)];
  const isValue = (index: number) => TAKES_A_VALUE.get(program)?.test(mixed[index - 1]?.text ?? '');
  const operands = [...mixed.filter((word, index) => /^[^-]/.test(word.text) && !isValue(index)), ...rest];
  // An empty word is no operand. It is grep's whole pattern, but only the suffix for BSD sed's -i.
  const hasScript = mixed.some(({ text }) => GIVES_THE_SCRIPT.test(text) || (text === '' && program !== 'sed'));
  return TAKES_A_SCRIPT.has(program) && !hasScript ? operands.slice(1) : operands;
}

/** An option's values, whether joined to it by `=` or in the next word. */
export function valuesOf(option: RegExp | undefined, args: Word[]): Word[] {
  return args.flatMap((word, index) => {
    const name = option?.exec(word.text)?.[0];
    if (!name) return [];
    return name.endsWith('=') ? { ...word, text: word.text.slice(name.length) } : (args[index + 1] ?? []);
  });
}
