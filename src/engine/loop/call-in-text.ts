import type { ToolSpec } from '../../protocol/conversation';
import { builtInToolName, toolBehind } from '../../protocol/tools/tool-names';

/** How chat templates and other products mark a call. Letter case tells them from types, as in `Vec<ToolCall>`. */
const MARKERS = new RegExp(
  [
    String.raw`<\|?(?:\w+:|start_|｜DSML｜)?(?:tool[_ -]?(?:calls?|use|code)|function[_-]?calls?)(?:_\w+)?\|?[>\s]`,
    String.raw`<\|?(?:TOOL_?CALLS?|START_ACTION|execute_(?:bash|ipython))\|?>`,
    String.raw`<(?:function|tool)(?:=| name=)`,
    String.raw`<(?:\w+:|｜DSML｜)?invoke name=`,
    String.raw`\[TOOL_(?:CALLS|REQUEST)\]`,
    String.raw`<\|python_tag\|>|<｜tool▁call|\bto=functions\.|\bdefault_api[.:]\w+[({]`,
    String.raw`^\s{0,8}(?:\x60{3}tool_\w+|\*\*\* Begin Patch|Action Input:)`,
  ].join('|'),
  'm',
);
const NAME_FIELD = /["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["'](?:\w+\.)?([\w-]+)["']/g;
const ARGUMENTS_FIELD = /["'](?:arguments|args|parameters|params|input|action_input|tool_input)["']\s*:/;
const ARGUMENTS_OBJECT = /"arguments"\s*:\s*"?\{/;
/** A name and its first argument's: `<Write><path>`, `<Write path=`, `{"Write": {"path":` and `Write(path=`. */
const NAME_FIRST = /^[ \t]*(?:[<[]|\{\s*")?([\w-]+)(?:>|"\s*:|[ (])\s{0,20}(?:[<{]\s{0,20})?["']?(\w+)["']?\s?[=:>]/gm;
const POSITIONAL = /^[ \t]*([\w-]+)\(\s*["']/gm;
const FIELD = /"(\w+)"\s*:/g;

/** A call is only `possible` when ordinary code or data looks the same, as a call's arguments alone do. */
type Likelihood = 'certain' | 'possible';

/**
 * Whether a reply holds what its model may have meant as a call. Inline code and block quotes do not count, which
 * leaves a way to quote one.
 */
export function callInText(reply: string, tools: readonly ToolSpec[]): Likelihood | undefined {
  const text = reply
    .replace(/^[ \t]*>.*$/gm, '')
    .replace(/(?<!`)`[^`\n]+`(?!`)/g, (code) => (isWord(code) ? code : ''));
  if (MARKERS.test(text)) return 'certain';
  const fields = new Set([...text.matchAll(FIELD)].map(([, field]) => field));
  const hasArguments = (tool: ToolSpec) =>
    requiredOf(tool).length > 0 && requiredOf(tool).every((one) => fields.has(one));
  const hasArgumentsField = ARGUMENTS_FIELD.test(text);

  const names = [...text.matchAll(NAME_FIELD)].map(([, name = '']) => name);
  if (names.length > 0 && ARGUMENTS_OBJECT.test(text)) return 'certain';
  const named = names.flatMap((name) => toolNamed(name, tools) ?? []);
  if (named.some((tool) => hasArgumentsField || hasArguments(tool))) return 'certain';
  for (const [, name = '', argument = ''] of text.matchAll(NAME_FIRST)) {
    const tool = toolNamed(name, tools);
    if (tool && (argument === 'path' || parametersOf(tool).includes(argument))) return 'certain';
  }

  const filled = tools.filter(hasArguments);
  const alone = filled.filter((tool) => isAllThereIs(tool, fields));
  if (alone.length > 0 && fields.has('file_path')) return 'certain';
  // One field, such as `id`, could be anything, unless the tool is named beside it.
  const words = new Set(text.split(/[^\w-]+/));
  const isPossible =
    alone.length > 0 ||
    filled.some((tool) => words.has(tool.name)) ||
    (fields.size === 2 && fields.has('path') && fields.has('content')) ||
    [...text.matchAll(POSITIONAL)].some(([, name = '']) => toolNamed(name, tools));
  return isPossible ? 'possible' : undefined;
}

/**
 * The tool that a name refers to. Other products' one-word names, such as `list`, are ordinary code and do not count.
 */
function toolNamed(name: string, tools: readonly ToolSpec[]): ToolSpec | undefined {
  const own = tools.find((tool) => tool.name.toLowerCase() === name.toLowerCase());
  if (own || /^[a-z]+$/.test(name)) return own;
  return tools.find((tool) => toolBehind(tool.name) === toolBehind(builtInToolName(name) ?? name));
}

function isWord(code: string): boolean {
  return /^`\w+`$/.test(code);
}

function requiredOf({ parameters }: ToolSpec): string[] {
  return (parameters.required ?? []) as string[];
}

function parametersOf({ parameters }: ToolSpec): string[] {
  return Object.keys(parameters.properties ?? {});
}

function isAllThereIs(tool: ToolSpec, fields: Set<string | undefined>): boolean {
  const known = parametersOf(tool);
  const isTelling = requiredOf(tool).length > 1 || fields.has('file_path') || fields.has('command');
  return isTelling && !tool.name.startsWith('mcp__') && [...fields].every((field = '') => known.includes(field));
}
