import type { ToolSpec } from '../protocol/conversation';
import { builtInToolName, toolBehind } from '../protocol/tool-names';

/** How chat templates and other products mark a call. */
const MARKERS = new RegExp(
  [
    String.raw`<\|?(?:\w+:)?(?:tool[_ -]?(?:calls?|use|code)|function[_-]?calls?)(?:_\w+)?\|?[>\s]`,
    String.raw`<(?:function|tool)(?:=| name=)`,
    String.raw`<(?:\w+:)?invoke name=`,
    String.raw`\[TOOL_(?:CALLS|REQUEST)\]`,
    String.raw`<\|python_tag\|>|<｜tool▁call|\bto=functions\.`,
    String.raw`^\s{0,8}(?:\x60{3}tool_\w+|\*\*\* Begin Patch)`,
  ].join('|'),
  'im',
);
const NAME_FIELD = /["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["'](?:\w+\.)?([\w-]+)["']/g;
const ARGUMENTS_FIELD = /["'](?:arguments|args|parameters|params|input|action_input|tool_input)["']\s*:/;
/** `<Write>`, `{"Write": {` and `Write(file_path=`. */
const NAME_FIRST = /^[ \t]*(?:<([\w-]+)>\s*[<{]|\{\s*"([\w-]+)"\s*:\s*\{|\[?([\w-]+)[ (]\s*(?:\{\s*"|\w+\s*=))/gm;
const FIELD = /"(\w+)"\s*:/g;

/**
 * Whether a reply holds what its model may have meant as a call. Inline code and block quotes do not count, which
 * leaves a way to quote one.
 */
export function holdsCall(reply: string, tools: readonly ToolSpec[]): boolean {
  const text = reply
    .replace(/^[ \t]*>.*$/gm, '')
    .replace(/(?<!`)`[^`\n]+`(?!`)/g, (code) => (isWord(code) ? code : ''));
  if (MARKERS.test(text)) return true;
  const named = (name: string) =>
    tools.find((tool) => toolBehind(tool.name) === toolBehind(builtInToolName(name) ?? name));
  const fields = new Set([...text.matchAll(FIELD)].map(([, field]) => field));
  const hasArguments = (tool: ToolSpec) =>
    requiredOf(tool).length > 0 && requiredOf(tool).every((one) => fields.has(one));

  for (const [, name = ''] of text.matchAll(NAME_FIELD)) {
    const tool = named(name);
    if (fields.has('arguments') || (tool && (ARGUMENTS_FIELD.test(text) || hasArguments(tool)))) return true;
  }
  for (const [whole, ...names] of text.matchAll(NAME_FIRST)) {
    const name = names.find(Boolean) ?? '';
    // Other products' one-word names, as in `<list>` and `fetch({"…`, are also ordinary code.
    if (name.includes('_') && whole.includes('<') ? named(name) : tools.some((tool) => tool.name === name)) return true;
  }
  // Arguments alone. One field, such as `id`, could be anything, unless the tool is named beside it.
  const words = new Set(text.split(/[^\w-]+/));
  return tools.some((tool) => hasArguments(tool) && (words.has(tool.name) || isAllThereIs(tool, fields)));
}

function isWord(code: string): boolean {
  return /^`\w+`$/.test(code);
}

function requiredOf({ parameters }: ToolSpec): string[] {
  return (parameters.required ?? []) as string[];
}

function isAllThereIs(tool: ToolSpec, fields: Set<string | undefined>): boolean {
  const known = Object.keys(tool.parameters.properties ?? {});
  const isTelling = requiredOf(tool).length > 1 || fields.has('file_path') || fields.has('command');
  return isTelling && !tool.name.startsWith('mcp__') && [...fields].every((field = '') => known.includes(field));
}
