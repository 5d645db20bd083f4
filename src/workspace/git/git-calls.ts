import path from 'node:path';

/** A git command that overwrites or removes files without moving HEAD, and so leaves nothing in the reflog. */
export interface Overwrite {
  /** The revision that the contents come from. Absent for HEAD and the index. */
  source?: string;
  /** The command's pathspecs, as typed. An empty list means all files. */
  paths: string[];
  /** Whether the command removes untracked files. */
  cleans?: boolean;
}

interface GitCall {
  verb: string;
  args: string[];
  line: string;
}

const TOKEN = /(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>"'\\])+|[;&|()\n]|[<>]+/g;

/** The git commands in shell lines. Quoted text is one word, so a commit's message is not taken for one. */
export function gitCalls(lines: string[]): GitCall[] {
  return lines.flatMap((line) => {
    const commands: string[][] = [[]];
    for (const [token] of line.matchAll(TOKEN)) {
      if (/^[;&|()\n]$/.test(token)) commands.push([]);
      else commands.at(-1)?.push(token.replace(/^(["'])(.*)\1$/s, '$2'));
    }
    return commands.flatMap((words) => {
      const at = words.findIndex((word) => path.posix.basename(word) === 'git');
      if (at < 0) return gitCalls(words.filter((_, index) => /^-\w*c$|^eval$/.test(words[index - 1] ?? '')));
      const verb = words.findIndex((word, i) => i > at && !word.startsWith('-') && !/^-[Cc]$/.test(words[i - 1] ?? ''));
      return [{ verb: words[verb] ?? '', args: words.slice(verb + 1), line }];
    });
  });
}

/** Whether the resets to `target` were all soft or mixed. The reflog words those just like a hard one. */
export function resetKeptFiles(calls: GitCall[], target: string): boolean {
  const resets = calls.filter(({ verb, args }) => verb === 'reset' && (operands(args)[0] ?? 'HEAD') === target);
  return resets.length > 0 && !resets.some(({ args }) => args.some((arg) => /^--(?:hard|merge|keep)$/.test(arg)));
}

export function overwriteOf({ verb, args, line }: GitCall): Overwrite | undefined {
  const has = (flag: RegExp) => args.some((arg) => flag.test(arg));
  const [first, ...rest] = operands(args);
  switch (verb) {
    case 'checkout':
      if (has(/^(?:-\w*[bB]|--orphan)$/)) return undefined;
      if (rest.length > 0 && args[args.indexOf(first ?? '') - 1] !== '--') return { source: first, paths: rest };
      return { paths: has(/^(?:-f|--force)$/) ? [] : operands(args) };
    case 'restore': {
      if (has(/^(?:--staged|-S)$/) && !has(/^(?:--worktree|-W)$/)) return undefined;
      const source = /(?:^| )(?:--source[= ]|-s ?)(\S+)/.exec(args.join(' '))?.[1];
      return { source, paths: operands(args).filter((word) => word !== source) };
    }
    case 'show':
    case 'cat-file': {
      const [, source, name = ''] = /^([^:]*):(.+)/.exec(operands(args).at(-1) ?? '') ?? [];
      const output = args.includes('>') ? args[args.lastIndexOf('>') + 1] : undefined;
      const isInPlace = name && output && path.posix.basename(output) === path.posix.basename(name);
      if (isInPlace && !/^[/$~]/.test(output)) return { source: source || undefined, paths: [name] };
      return !name && isReversed(line) ? { source: `${first ?? 'HEAD'}^`, paths: rest } : undefined;
    }
    case 'diff':
      return isReversed(line) ? { source: first, paths: rest } : undefined;
    case 'read-tree':
      return has(/^-u$/) ? { source: first, paths: [] } : undefined;
    case 'archive':
      return /\|\s*tar\b(?!.*\s-C)/.test(line) ? { source: first, paths: rest } : undefined;
    case 'clean':
      return has(/^(?:-\w*n\w*|--dry-run)$/) ? undefined : { paths: [], cleans: true };
    case 'stash':
      return has(/^(?:-u?au?|--all)$/) ? { paths: [], cleans: true } : undefined;
    default:
      return undefined;
  }
}

/** Whether the overwrite may reach a file. The command's folder is not known, so a path matches at any depth. */
export function covers({ paths }: Overwrite, name: string): boolean {
  const matches = (typed: string) => {
    const fixed = path.posix.normalize(typed).replace(/^(?:\.\.?(?:\/|$))+|\/$/g, '');
    return !fixed || /^[:/]|[*?$`]/.test(fixed) || `/${name}/`.includes(`/${fixed}/`);
  };
  return paths.length === 0 || paths.some(matches);
}

function isReversed(line: string): boolean {
  return /\|\s*(?:git apply|patch)\b[^;&|\n]*\s(?:-R|--reverse)/.test(line);
}

function operands(args: string[]): string[] {
  const end = args.findIndex((arg) => /^[<>]/.test(arg));
  const own = end < 0 ? args : args.slice(0, args[end - 1] === '2' ? end - 1 : end);
  return own.filter((arg) => !arg.startsWith('-'));
}
