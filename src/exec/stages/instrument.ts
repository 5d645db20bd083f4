import { effectsOf } from '../../permissions/known-commands';
import { programOf, unwrap } from '../../permissions/wrappers';
import { shellWord } from '../../protocol/tools/argv';
import { firstWords } from '../first-words';
import { rewriteOf } from '../manifest-commands';
import { sitesOf, type StageSite } from './stage-sites';
import { testCommandOf } from './test-commands';

// `pipefail` would change a line's exit code, and a trap would replace the line's own. So each command that matters is
// put in braces with a call that appends its status to a file and returns the same status. All of it is POSIX shell,
// and it adds no line, so that the shell's messages count lines as they were written.

const RECORD = '__swarm_stage';
const MOST_STAGES = 50;
const LONGEST_TEXT = 160;
const MOST_NESTING = 2;
/** Linux takes no longer argument than 128 kB. */
const MOST_BYTES = 120_000;
/** Programs that build or run the project, so that a hidden failure is worth telling. */
const BUILDS =
  /^(?:npm|pnpm|yarn|bun|deno|node|tsx|tsc|eslint|vite|make|cmake|ninja|cargo|go|python[\d.]*|pip[\d.]*|uv|poetry|ruff|mypy|ruby|rake|bundle|php|composer|java|javac|mvnw?|gradlew?|dotnet|swift|mix|gcc|g\+\+|cc|clang|(?:ba|da|z)?sh|.*\.(?:sh|py))$/;
const STOPS_ON_ERROR = /\bset\s[^;&|\n]*(?:-\w*e|errexit)|\bERR\b/;
const WATCHES_COMMANDS = /\bset\s[^;&|\n]*(?:-[a-z]*x|xtrace)|\bBASH_COMMAND\b/;

/** A command whose status is wanted. Its number in the file is its place in the plan. */
export interface PlannedStage {
  text: string;
  /** See `testCommandOf`. */
  test?: string;
  /** Its words are the same each time that a loop runs it. */
  isLiteral: boolean;
  rewrites: boolean;
  /** It is not recorded, as the line's exit code is its own. */
  givesLineCode: boolean;
  /** It may end without a record, and the line's exit code is then all that is known. */
  mayGoUnrecorded: boolean;
}

export interface Plan {
  /** The line to run. */
  command: string;
  stages: PlannedStage[];
}

/**
 * Rewrites a line so that its stages append `NUMBER STATUS FOLDER` to `file`. With `marksRewrites`, so does each command
 * that rewrites a manifest. Undefined if the line is not understood.
 */
export async function instrument(line: string, file: string, marksRewrites: boolean): Promise<Plan | undefined> {
  const stages: PlannedStage[] = [];
  const recorder = `${RECORD}() { set -- "$?" "$1"; { command printf '%s %s %s\\n' "$2" "$1" "\${PWD-}" >>${shellWord(file)} || :; } 2>/dev/null; return "$1"; }; `;

  const rewrite = async (text: string, depth: number, shellOptions = ''): Promise<string | undefined> => {
    const sites = await sitesOf(text);
    if (!sites) return undefined;
    const stopsOnError = STOPS_ON_ERROR.test(`set ${shellOptions}; ${text}`);
    const isWatched = WATCHES_COMMANDS.test(`set ${shellOptions}; ${text}`);
    const edits: { start: number; end: number; text: string }[] = [];
    let isWrapped = false;
    for (const site of sites) {
      if (stages.length >= MOST_STAGES) break;
      const { script, start, end } = site;
      if (script && depth < MOST_NESTING) {
        const inner = await rewrite(script.text, depth + 1, text.slice(start, script.start));
        if (inner && inner !== script.text) edits.push({ ...script, text: shellWord(inner) });
      }
      const test = testCommandOf(site.words);
      const rewrites = marksRewrites && rewriteOf(site.words) !== undefined;
      if (!test && !rewrites && !isWorthTelling(site)) continue;
      const wraps =
        site.canWrap &&
        !(site.isAlone && depth === 0) &&
        // `$!` would name the braces' subshell, and a signal to that would miss the program.
        !(site.inBackground && /\$\{?!|\b(?:jobs|kill|disown)\b/.test(text)) &&
        // Bash 3.2 does not stop at a failed pipeline that ends in braces.
        !(stopsOnError && site.readsPipe && !site.feedsPipe);
      const isLiteral = site.words.every((word) => word.literal);
      const mayGoUnrecorded = !site.isNegated && (!wraps || (isWatched && stopsOnError));
      const givesLineCode = !wraps && depth === 0 && !site.isNegated && !site.mayBeHidden;
      const number =
        stages.push({
          text: firstWords(site.text, LONGEST_TEXT),
          test,
          isLiteral,
          rewrites,
          givesLineCode,
          mayGoUnrecorded,
        }) - 1;
      if (!wraps) continue;
      isWrapped = true;
      edits.push({ start, end: start, text: '{ ' }, { start: end, end, text: closing(site, number, isWatched) });
    }
    const edited = edits
      .sort((a, b) => b.start - a.start)
      .reduce((whole, edit) => whole.slice(0, edit.start) + edit.text + whole.slice(edit.end), text);
    return isWrapped ? recorder + edited : edited;
  };

  const command = await rewrite(line, 0);
  return command === undefined || Buffer.byteLength(command) > MOST_BYTES ? undefined : { command, stages };
}

function isWorthTelling({ words, mayBeHidden, inBackground }: StageSite): boolean {
  const inner = unwrap(words);
  const program = programOf(inner);
  const isProjects = BUILDS.test(program) || Boolean(inner[0]?.text.startsWith('./'));
  return mayBeHidden && !inBackground && isProjects && !effectsOf(program, inner.slice(1)).readOnly;
}

/** What follows a command, up to the closing brace. The call's last argument keeps `$_`. */
function closing({ feedsPipe, readsPipe, inBackground }: StageSite, number: number, isWatched: boolean): string {
  const record = `${RECORD} ${number} "\${_-}"`;
  // Stays out of `set -x`, and its failure sets off neither `set -e` nor an ERR trap.
  const quietly = `{ ${record} && : "\${_-}"; } 2>/dev/null`;
  if (feedsPipe || readsPipe || inBackground) return ` && ${quietly} || ${quietly}; }`;
  // A trace or a trap that names the command must see the command itself fail. Otherwise the call fails in its place.
  return isWatched ? `; ${quietly}; }` : ` && ${record} || ${record}; }`;
}
