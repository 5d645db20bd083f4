import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { shellWord } from '../../protocol/tools/argv';
import { displayPath, isInside } from '../paths/paths';
import { userHome, type Environment } from '../paths/storage';
import { readLayout } from './checkouts';
import { NO_HOOKS, tryGit, tryGitSync } from './git';

const CLEARS =
  /\bgit(?:\s+(?:-[Cc]\s+(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\])+|-[-pP]\S*))*\s+(stash|clean)\b(?:[ \t]+([a-z]+))?/g;
const SAVES = ['', 'push', 'save'];
const TAKES = ['pop', 'apply', 'drop', 'branch'];

interface GuardOptions {
  checkout: string;
  temp: string;
  env: Environment;
  /** The paths that are read-only in the sandbox. */
  fixed?: string[];
}

/**
 * The line, behind shell code that keeps its `git stash` from losing work. The checks run in the line's own shell, at
 * the moment that git is called, and so see what git will see.
 */
export async function guardStash(line: string, { checkout, temp, env, fixed = [] }: GuardOptions): Promise<string> {
  const calls = [...line.matchAll(CLEARS)];
  if (calls.length === 0) return line;
  const verbs = calls.filter(([, command]) => command === 'stash').map(([, , verb = '']) => verb);
  const firstTake = verbs.findIndex((verb) => TAKES.includes(verb));
  const isRoundTrip = verbs.slice(0, Math.max(0, firstTake)).some((verb) => SAVES.includes(verb));
  const readOnly = fixed.filter((place) => place !== checkout && isInside(checkout, place));
  if (verbs.length === 0 && readOnly.length === 0) return line;

  const options =
    readOnly.length > 0
      ? `-c ${shellWord(`core.excludesFile=${await writeExcludesFile(readOnly, checkout, temp, env)}`)}`
      : '';
  // An entry's committer tells which run made it, and the address which line.
  const lineId = randomUUID();
  const signed = `GIT_COMMITTER_NAME=${shellWord(committerOf(temp))} GIT_COMMITTER_EMAIL=${lineId}`;
  const guard = `git() {
  local word skip= words= first=()
  for word; do
    if [ -n "$skip" ]; then first+=("$skip" "$word"); skip=; elif [ -n "$words" ]; then words="$words$word "
    else case $word in -C|-c) skip=$word;; -*) ;; *) words="$word ";; esac; fi
  done
  case $words in
    'stash pop '*|'stash apply '*|'stash drop '*|'stash branch '*) ${isRoundTrip ? refuseOthersEntry(lineId) : ':'};;
    'stash '|'stash -'*|'stash push '*|'stash save '*) ${readOnly.length > 0 ? refuseReadOnlyChanges(readOnly, checkout) : ':'};;
    'clean '*) ;;
    *) command git "$@"; return;;
  esac
  ${signed} command git ${options} "$@"
}`;
  // On the line's first line, so that the shell's messages count its lines as they were written.
  return `eval ${shellWord(guard).replaceAll('\n', () => "'$'\\n''")}; ${line}`;
}

/** Whether the top entries of a stash hold one that the run with this temp folder did not make. */
export function isOthersStash(
  { folders, entries }: { folders: string[]; entries: number },
  temp = '',
  env: Environment = { PATH: process.env.PATH },
): boolean {
  return folders.some((cwd) => {
    const committers = tryGitSync([...NO_HOOKS, 'stash', 'list', '--no-show-signature', '--format=by %cn'], {
      cwd,
      env,
    });
    return committers?.split('\n').some((one, at) => one && at < entries && one !== `by ${committerOf(temp)}`);
  });
}

/** A run's temp folder is named after it. */
function committerOf(temp: string): string {
  return path.basename(temp);
}

/** Shell code that refuses to take an entry that this line did not make. With no changes, `git stash` makes none. */
function refuseOthersEntry(lineId: string): string {
  return `
  word=$(command git \${first[@]+"\${first[@]}"} stash list -1 --format='by %ce' 2>/dev/null)
  if [ -n "$word" ] && [ "$word" != 'by ${lineId}' ]; then
    case $words in *'stash@{'[1-9]*) ;; *)
      echo "The stash was left alone: its top entry is not this line's, as when the line stashed nothing." >&2; return 1;;
    esac
  fi`;
}

/** Shell code that refuses to stash read-only files. Git would fail halfway, and leave a stash that does not apply. */
function refuseReadOnlyChanges(readOnly: string[], checkout: string): string {
  const advice = 'Nothing was stashed. Copy the files to $TMPDIR in its place, or set unsandboxed to ask the user.';
  return `
  case " $words" in *' --all '*|*' -a '*|*' -au '*|*' -ua '*)
    echo 'In the sandbox, git cannot stash ignored files. Use --include-untracked.' >&2; return 1;;
  esac
  word=$(command git -C ${shellWord(checkout)} --literal-pathspecs diff --name-only HEAD -- ${readOnly.map(shellWord).join(' ')} 2>/dev/null)
  if [ -n "$word" ]; then
    printf '%s\\n' 'These changed files are read-only in the sandbox:' "$word" ${shellWord(advice)} >&2; return 1
  fi`;
}

/** A file of the user's own ignore patterns and these paths. Git leaves alone what it ignores. */
async function writeExcludesFile(
  readOnly: string[],
  checkout: string,
  temp: string,
  env: Environment,
): Promise<string> {
  const configured = await tryGit(['config', '--path', 'core.excludesFile'], { cwd: checkout, env }).catch(() => '');
  const usual = path.join(env.XDG_CONFIG_HOME || path.join(userHome(env), '.config'), 'git', 'ignore');
  const own = await readFile(path.resolve(checkout, configured || usual), 'utf8').catch(() => '');
  const { top } = await readLayout(checkout, env);
  const patterns = readOnly.map((place) => `/${displayPath(top, place).replace(/[[*?\\ ]/g, '\\$&')}`);
  const file = path.join(temp, `git-ignore-${randomUUID()}`);
  await writeFile(file, [own, ...patterns, ''].join('\n'), { flag: 'wx' });
  return file;
}
