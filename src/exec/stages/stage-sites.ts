import type { Node } from 'web-tree-sitter';
import { commandOf, isMisread, withSyntaxTree, type Word } from '../../permissions/shell-syntax';
import { programOf, scriptsOf, unwrap } from '../../permissions/wrappers';

/** One simple command of a line, and where it stands. */
export interface StageSite {
  words: Word[];
  /** As written, without its redirects. */
  text: string;
  /** Its span in the line, with its redirects. */
  start: number;
  end: number;
  /** Whether braces can go around that span and leave the line's meaning as it is. */
  canWrap: boolean;
  feedsPipe: boolean;
  readsPipe: boolean;
  inBackground: boolean;
  isNegated: boolean;
  /** It is all of the line. */
  isAlone: boolean;
  /** Something follows that may give the line another exit code when this command fails. */
  mayBeHidden: boolean;
  /** The argument of `bash -c`, and its span. */
  script?: { text: string; start: number; end: number };
}

/** Commands that act on the shell itself, or that it reads as syntax. */
const BUILT_IN =
  /^(?:\.|source|eval|exec|exit|return|break|continue|set|shift|trap|read|wait|cd|pushd|popd|command|builtin|coproc|alias)$/;

/** What changes how the commands within it run, or are quoted. */
const ENCLOSING = ['negated_command', 'heredoc_body', 'expansion', 'command_substitution', 'process_substitution'];

/** The simple commands of a line, in the order written. Undefined if the line is not understood. */
export function sitesOf(line: string): Promise<StageSite[] | undefined> {
  return withSyntaxTree(line, (root) => {
    if (!root || isMisread(root, line)) return undefined;
    const redirectEnds = new Map(
      root.descendantsOfType(['file_redirect', 'herestring_redirect', 'heredoc_redirect']).map((redirect) => {
        const delimiter = redirect.children.find(({ type }) => type === 'heredoc_start');
        return [redirect.startIndex, (delimiter ?? redirect).endIndex];
      }),
    );
    const functions = root.descendantsOfType('function_definition').map((one) => one.childForFieldName('name')?.text);
    // Found from the top, since climbing from each command of a long `&&` chain takes cubic time.
    const enclosing = root.descendantsOfType(ENCLOSING);
    return root.descendantsOfType('command').map((node) => {
      const outer = enclosing.filter((one) => one.startIndex < node.startIndex && one.endIndex >= node.endIndex);
      return siteOf(node, outer, line, redirectEnds, functions);
    });
  });
}

function siteOf(
  node: Node,
  outer: Node[],
  line: string,
  redirectEnds: Map<number, number>,
  functions: (string | undefined)[],
): StageSite {
  const { words } = commandOf(node);
  const afterBlanks = (at: number) => at + matchAt(/(?:[ \t]|\\\n)*/y, line, at).length;
  let end = node.endIndex;
  for (let next; (next = redirectEnds.get(afterBlanks(end)));) end = next;
  const next = matchAt(/&&|\|\||[|&;)\n#]/y, line, afterBlanks(end));
  const endsLine = afterBlanks(end) === line.length;
  const readsPipe = /(?<!\|)\|&?(?:\s|\\\n)*$/.test(line.slice(Math.max(0, node.startIndex - 200), node.startIndex));
  // Bash's own `time` times the whole pipeline, so it stays outside the braces.
  const timed = readsPipe ? '' : matchAt(/time +(?:-p +)?/y, line, node.startIndex);
  const name = words[timed.split(/ +/).length - 1]?.text ?? '';
  return {
    words,
    text: node.text.slice(timed.length),
    start: node.startIndex + timed.length,
    end,
    canWrap: (next !== '' || endsLine) && !BUILT_IN.test(name) && !functions.includes(name) && isPlainlyPlaced(outer),
    feedsPipe: next === '|',
    readsPipe,
    inBackground: next === '&',
    isNegated: node.parent?.type === 'negated_command',
    isAlone: endsLine && !line.slice(0, node.startIndex).trim(),
    mayBeHidden:
      next === '&' ||
      outer.some(({ type }) => type.endsWith('_substitution')) ||
      /[|;\n)]\s*\S/.test(line.slice(end, end + 2000)),
    script: isPlainlyPlaced(outer) ? scriptOf(node, words) : undefined,
  };
}

function matchAt(sticky: RegExp, text: string, at: number): string {
  sticky.lastIndex = at;
  return sticky.exec(text)?.[0] ?? '';
}

/** False under `!`, where a failure is wanted, and in backticks and here-documents, which quote by other rules. */
function isPlainlyPlaced(outer: Node[]): boolean {
  return outer.every(
    ({ type, firstChild }) =>
      type === 'process_substitution' || (type === 'command_substitution' && firstChild?.type === '$('),
  );
}

function scriptOf(node: Node, words: Word[]): StageSite['script'] {
  const inner = unwrap(words);
  const [script] = /^(?:ba|da)?sh$/.test(programOf(inner)) ? scriptsOf(inner) : [];
  const argument = script?.literal && node.childrenForFieldName('argument')[words.indexOf(script) - 1];
  // Only a text that quoting has left as written is surely what the shell gets.
  if (!argument || argument.text.slice(1, -1) !== script.text) return undefined;
  return { text: script.text, start: argument.startIndex, end: argument.endIndex };
}
